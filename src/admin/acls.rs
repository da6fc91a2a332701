//! Access control lists.

use super::operation::ask_within;
use super::{Admin, Each, Operation, check_texts, coded};
use crate::base::{Error, Pending};
use crate::cluster::Target;
use crate::wire::Request;
use crate::wire::create_acls::{AclCreation, CreateAclsRequest};
use crate::wire::delete_acls::{DeleteAclsFilter, DeleteAclsFilterResult, DeleteAclsRequest};
use crate::wire::describe_acls::DescribeAclsRequest;

/// What a filter says for a code that may be any.
const ANY: i8 = 1;

coded! {
    /// The kind of thing that an [`Acl`] is about.
    AclResource {
        2 Topic "Topics."
        3 Group "Groups."
        4 Cluster "The cluster, whose name is `kafka-cluster`."
        5 TransactionalId "Transactional ids."
        6 DelegationToken "Delegation tokens."
        7 User "Users, for whom others make tokens."
    }
}

coded! {
    /// How an [`Acl`]'s name is read.
    AclPattern {
        2 Match "In a filter only: every entry that applies to the name, by a prefix or by `*` too."
        3 Literal "The whole name, or `*` for any."
        4 Prefixed "Every name that starts so."
    }
}

coded! {
    /// What an [`Acl`] allows or denies.
    AclOperation {
        2 All "Everything."
        3 Read "Consuming, or joining a group."
        4 Write "Producing."
        5 Create "Creating."
        6 Delete "Deleting."
        7 Alter "Changing."
        8 Describe "Looking."
        9 ClusterAction "What brokers ask of one another."
        10 DescribeConfigs "Reading settings."
        11 AlterConfigs "Changing settings."
        12 IdempotentWrite "Producing idempotently, before Kafka 2.8."
        13 CreateTokens "Making a user's delegation tokens."
        14 DescribeTokens "Seeing a user's delegation tokens."
        15 TwoPhaseCommit "Taking part in a two-phase commit."
    }
}

coded! {
    /// Whether an [`Acl`] allows or denies. A denial wins.
    AclPermission {
        2 Deny "It denies."
        3 Allow "It allows."
    }
}

/// One entry of the access control list.
///
/// ```
/// use kafka_sansio::admin::{Acl, AclOperation, AclResource};
///
/// let acl = Acl::allow("User:billing", AclOperation::Read, AclResource::Topic, "orders-").prefixed();
/// ```
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[must_use]
pub struct Acl {
    /// The kind of thing.
    pub resource: AclResource,
    /// Its name.
    pub name: String,
    /// How that is read.
    pub pattern: AclPattern,
    /// Who, such as `User:ada` or `User:*`.
    pub principal: String,
    /// From which IP address, or `*`.
    pub host: String,
    /// What.
    pub operation: AclOperation,
    /// Whether it may.
    pub permission: AclPermission,
}

/// Picks entries by the fields of an [`Acl`]. `None` matches anything, so the default picks every entry.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[expect(missing_docs, reason = "they are those of an entry")]
pub struct AclFilter {
    pub resource: Option<AclResource>,
    pub name: Option<String>,
    pub pattern: Option<AclPattern>,
    pub principal: Option<String>,
    pub host: Option<String>,
    pub operation: Option<AclOperation>,
    pub permission: Option<AclPermission>,
}

impl Acl {
    /// Allows `principal`, from any host, an operation on the thing that has exactly this name.
    pub fn allow(principal: &str, operation: AclOperation, resource: AclResource, name: &str) -> Self {
        let (pattern, permission) = (AclPattern::Literal, AclPermission::Allow);
        Self {
            resource,
            name: name.into(),
            pattern,
            principal: principal.into(),
            host: "*".into(),
            operation,
            permission,
        }
    }

    /// Denies what [`allow`](Self::allow) would allow.
    pub fn deny(principal: &str, operation: AclOperation, resource: AclResource, name: &str) -> Self {
        Self { permission: AclPermission::Deny, ..Self::allow(principal, operation, resource, name) }
    }

    /// Makes it apply to every name that starts with its name.
    pub fn prefixed(self) -> Self {
        Self { pattern: AclPattern::Prefixed, ..self }
    }
}

/// Picks just that entry.
impl From<Acl> for AclFilter {
    fn from(acl: Acl) -> Self {
        Self {
            resource: Some(acl.resource),
            name: Some(acl.name),
            pattern: Some(acl.pattern),
            principal: Some(acl.principal),
            host: Some(acl.host),
            operation: Some(acl.operation),
            permission: Some(acl.permission),
        }
    }
}

/// Two requests have a filter's fields, and two responses an entry's.
macro_rules! filter {
    ($type:ident, $filter:expr) => {
        $type {
            resource_type_filter: $filter.resource.map_or(ANY, i8::from),
            resource_name_filter: $filter.name.clone(),
            pattern_type_filter: $filter.pattern.map_or(ANY, i8::from),
            principal_filter: $filter.principal.clone(),
            host_filter: $filter.host.clone(),
            operation: $filter.operation.map_or(ANY, i8::from),
            permission_type: $filter.permission.map_or(ANY, i8::from),
        }
    };
}

macro_rules! entry {
    ($resource:expr, $access:expr) => {
        Acl {
            resource: $resource.resource_type.into(),
            name: $resource.resource_name.clone(),
            pattern: $resource.pattern_type.into(),
            principal: $access.principal.clone(),
            host: $access.host.clone(),
            operation: $access.operation.into(),
            permission: $access.permission_type.into(),
        }
    };
}

impl Admin {
    /// The entries that a filter picks, in order. ACLs need Kafka 2.0, and brokers hear of changes a moment later.
    pub fn describe_acls(&self, filter: AclFilter) -> Pending<Vec<Acl>> {
        let describing = ask(filter!(DescribeAclsRequest, filter), |response| {
            Error::check(response.error_code, "the ACLs", response.error_message.as_deref())?;
            let resources = response.resources.iter();
            let mut acls = Vec::from_iter(resources.flat_map(|on| on.acls.iter().map(|it| entry!(on, it))));
            acls.sort();
            Ok(acls)
        });
        self.run(describing.checked(filter.check()))
    }

    /// Adds entries. One that is there already is no error.
    pub fn create_acls(&self, acls: impl IntoIterator<Item = Acl>) -> Pending<Each<Acl, ()>> {
        let acls = Vec::from_iter(acls);
        // A broker answers such a code by failing the whole request, or by hanging up.
        let check = acls.iter().try_for_each(|acl| {
            Error::require(acl.pattern != AclPattern::Match, "ACL", "the pattern Match is for filters")
                .and(check_texts("ACL", [&acl.name, &acl.principal, &acl.host]))
        });
        let creations = acls.iter().cloned().map(|acl| AclCreation {
            resource_type: acl.resource.into(),
            resource_name: acl.name,
            resource_pattern_type: acl.pattern.into(),
            principal: acl.principal,
            host: acl.host,
            operation: acl.operation.into(),
            permission_type: acl.permission.into(),
        });
        let creating = ask(CreateAclsRequest { creations: creations.collect() }, move |response| {
            in_turn(&acls, response.results, |acl, it| {
                Error::check(
                    it.error_code,
                    format_args!("the ACL of {} on {:?}", acl.principal, acl.name),
                    it.error_message.as_deref(),
                )
            })
        });
        self.run(creating.checked(check))
    }

    /// Deletes the entries that each filter picks, and gives them.
    pub fn delete_acls(
        &self,
        filters: impl IntoIterator<Item = impl Into<AclFilter>>,
    ) -> Pending<Each<AclFilter, Vec<Acl>>> {
        let filters: Vec<AclFilter> = filters.into_iter().map(Into::into).collect();
        let check = filters.iter().try_for_each(AclFilter::check);
        let request =
            DeleteAclsRequest { filters: filters.iter().map(|it| filter!(DeleteAclsFilter, it)).collect() };
        let deleting =
            ask(request, move |response| in_turn(&filters, response.filter_results, |_, it| deleted(it)));
        self.run(deleting.checked(check))
    }
}

impl AclFilter {
    fn check(&self) -> Result<(), Error> {
        check_texts("ACL filter", [&self.name, &self.principal, &self.host].into_iter().flatten())
    }
}

/// Version 0 would drop the pattern.
fn ask<R: Request, T: Send + 'static>(
    request: R,
    read: impl Fn(R::Response) -> Result<T, Error> + Send + 'static,
) -> Operation<T> {
    ask_within(Target::Any, 1..=i16::MAX, request, read)
}

/// These responses answer their items in the order asked.
fn in_turn<K: Clone, A, T>(
    asked: &[K],
    answers: Vec<A>,
    read: impl Fn(&K, A) -> Result<T, Error>,
) -> Result<Each<K, T>, Error> {
    if asked.len() != answers.len() {
        return Err(Error::unanswered("each ACL"));
    }
    Each::from_iter(asked.iter().zip(answers).map(|(key, answer)| (key.clone(), read(key, answer))))
        .unless_misdirected()
}

fn deleted(result: DeleteAclsFilterResult) -> Result<Vec<Acl>, Error> {
    Error::check(result.error_code, "deleting ACLs", result.error_message.as_deref())?;
    let acls = result.matching_acls.iter().map(|it| {
        Error::check(it.error_code, "deleting an ACL", it.error_message.as_deref()).map(|()| entry!(it, it))
    });
    acls.collect()
}
