//! The client's retry, expiry and recovery paths, by name, so that a simulation can show that it has
//! reached each.

macro_rules! branches {
    ($($name:ident)*) => {
        /// A path that the client takes only when something has gone wrong.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        #[non_exhaustive]
        #[allow(missing_docs, reason = "the names say it")]
        pub enum Branch {
            $($name,)*
        }

        impl Branch {
            /// Every one.
            pub const ALL: &[Self] = &[$(Self::$name,)*];
        }
    };
}

branches! {
    ConnectTimedOut RequestTimedOut DeposedBrokerLeft Throttled Reauthenticated CredentialsFailed
    MetadataHedged LaggingBrokerDoubted BackToBootstrap LeaderHintTaken
    CallRetried CallTimedOut
    BatchRetried BatchSplit BatchExpired BatchRefused EpochBumped BatchStranded BatchOvertaken TransactionEpochBumped BufferFull
    SessionLost FetchRetried PrefetchFull OffsetOutOfRange TruncationFound TopicRecreated FollowerChosen FollowerLeft
    SlowStreamDropped CoordinatorMoved CoordinatorSilent MemberExpelled MemberRenewed SessionInDoubt ApplicationStalled
    CommitRetried OffsetLoadRetried LockSessionEnded LockSessionReplaced LeaseLapsed ShareSessionLost
}
