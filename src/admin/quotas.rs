//! Limits on what clients may use.

use std::collections::BTreeMap;

use super::each::each;
use super::operation::ask;
use super::{Admin, Each, Operation, check_texts};
use crate::base::{Error, Pending};
use crate::cluster::Target;
use crate::wire::alter_client_quotas::{AlterClientQuotasRequest, EntityData, EntryData, OpData};
use crate::wire::describe_client_quotas::DescribeClientQuotasRequest;

/// Whom a quota is for: a user, a client id, both, or an IP address. A name of `None` stands for each that has no
/// quota of its own.
///
/// ```
/// let each_client_of_ada = kafka_sansio::admin::QuotaEntity::default().user(Some("ada")).client_id(None);
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[must_use]
pub struct QuotaEntity(BTreeMap<String, Option<String>>);

/// One limit.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Quota {
    /// Whom it is for.
    pub entity: QuotaEntity,
    /// What it limits, such as `producer_byte_rate`.
    pub name: String,
    /// The limit.
    pub value: f64,
}

impl QuotaEntity {
    /// Narrows it to a user.
    pub fn user(self, name: Option<&str>) -> Self {
        self.with("user", name)
    }

    /// Narrows it to a client id.
    pub fn client_id(self, name: Option<&str>) -> Self {
        self.with("client-id", name)
    }

    /// Narrows it to an IP address.
    pub fn ip(self, name: Option<&str>) -> Self {
        self.with("ip", name)
    }

    /// Each kind, as Kafka calls it, with its name.
    pub fn parts(&self) -> impl Iterator<Item = (&str, Option<&str>)> {
        self.0.iter().map(|(kind, name)| (&**kind, name.as_deref()))
    }

    fn with(mut self, kind: &str, name: Option<&str>) -> Self {
        self.0.insert(kind.into(), name.map(Into::into));
        self
    }
}

impl Admin {
    /// Every quota, in order. Quotas need Kafka 2.6, and brokers hear of changes a moment later.
    pub fn describe_quotas(&self) -> Pending<Vec<Quota>> {
        self.run(ask(Target::Any, DescribeClientQuotasRequest::default(), |response| {
            Error::check(response.error_code, "the quotas", response.error_message.as_deref())?;
            let mut quotas = Vec::from_iter(response.entries.into_iter().flatten().flat_map(|entry| {
                let entity = QuotaEntity(
                    entry.entity.into_iter().map(|it| (it.entity_type, it.entity_name)).collect(),
                );
                entry.values.into_iter().map(move |it| Quota {
                    entity: entity.clone(),
                    name: it.key,
                    value: it.value,
                })
            }));
            quotas.sort_by(|a, b| (&a.entity, &a.name).cmp(&(&b.entity, &b.name)));
            Ok(quotas)
        }))
    }

    /// Sets limits by their names, or with `None` lifts them. Those of one entity change all or none.
    pub fn alter_quotas(
        &self,
        changes: impl IntoIterator<Item = (QuotaEntity, impl Into<String>, Option<f64>)>,
    ) -> Pending<Each<QuotaEntity, ()>> {
        let mut entities = BTreeMap::<_, Vec<_>>::new();
        for (entity, name, value) in changes {
            let change =
                OpData { key: name.into(), value: value.unwrap_or_default(), remove: value.is_none() };
            entities.entry(entity).or_default().push(change);
        }
        self.run(each(entities.into_iter().map(|(entity, changes)| (entity.clone(), alter(entity, changes)))))
    }
}

fn alter(QuotaEntity(parts): QuotaEntity, ops: Vec<OpData>) -> Operation<()> {
    let check = check_texts("quota", parts.values().flatten().chain(ops.iter().map(|it| &it.key))).and(
        Error::require(ops.iter().all(|it| it.value.is_finite()), "quota", "it must be a finite number"),
    );
    let subject = format!("the quotas of {parts:?}");
    let entity =
        parts.into_iter().map(|(entity_type, entity_name)| EntityData { entity_type, entity_name }).collect();
    let request = AlterClientQuotasRequest { entries: vec![EntryData { entity, ops }], validate_only: false };
    let altering = ask(Target::Any, request, move |response| {
        let result = response.entries.first().ok_or_else(|| Error::unanswered(&subject))?;
        Error::check(result.error_code, &subject, result.error_message.as_deref())
    });
    altering.checked(check)
}
