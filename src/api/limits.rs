//! What `status` says of the providers' limits.

use jiff::Timestamp;
use serde::Serialize;

use crate::board::RoleName;
use crate::history::{LimitReading, Limits, LoginWait};
use crate::project::Snapshot;
use crate::store::journal::{LimitUse, RefusalCause};

#[derive(Serialize)]
pub struct LimitEntry<'a> {
    program: &'a str,
    #[serde(flatten)]
    limit: &'a LimitUse,
    read_at: Timestamp,
}

impl<'a> LimitEntry<'a> {
    pub fn all(limits: &'a Limits) -> Vec<Self> {
        let entry = |LimitReading { program, limit, read_at }: &'a LimitReading| Self {
            program,
            limit,
            read_at: *read_at,
        };
        limits.readings(Timestamp::now()).map(entry).collect()
    }
}

/// A program that its provider refuses.
#[derive(Serialize)]
pub struct PauseEntry<'a> {
    program: &'a str,
    cause: RefusalCause,
    since: Timestamp,
    /// This is null while the program waits for the PM.
    until: Option<Timestamp>,
    /// These roles wait for it. A role whose fallback has taken over is not among them.
    roles: Vec<&'a RoleName>,
}

impl<'a> PauseEntry<'a> {
    pub fn all(snapshot: &'a Snapshot, limits: &'a Limits) -> Vec<Self> {
        let now = Timestamp::now();
        let entry = |wait: &'a LoginWait| Self {
            program: &wait.streak.program,
            cause: wait.streak.refusal.cause,
            since: wait.streak.first,
            until: wait.until,
            roles: (snapshot.config.runnable_roles().map(|role| &role.name))
                .filter(|role| limits.wait_of(snapshot, role, now) == Some(wait))
                .collect(),
        };
        limits.waits.lasting(now).map(entry).collect()
    }
}
