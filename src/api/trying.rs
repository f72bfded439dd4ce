//! What `try` and `serve` print once their address answers.

use serde::Serialize;

use crate::board::TaskId;
use crate::git::ObjectId;
use crate::ops::Address;

#[derive(Serialize)]
pub struct Served {
    address: String,
    port: u16,
    /// This command forwards the port, where the user has come over ssh.
    ssh: Option<String>,
}

impl Served {
    pub fn at(address: Address) -> Self {
        Self { address: address.to_string(), port: address.port, ssh: address.ssh_command() }
    }
}

#[derive(Serialize)]
pub struct Tried<'a> {
    pub task: &'a TaskId,
    pub commit: Option<ObjectId>,
    #[serde(flatten)]
    pub served: Served,
}
