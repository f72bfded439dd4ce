//! The programs that take over a role while the one before is out of quota.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::json;

use super::sandbox::SandboxSetting;
use super::{AgentProgram, CommandLine, Config, RoleConfig, Sandbox, Vendor};
use crate::git::digest;
use crate::rules::running::LoginId;

const LOGIN_ID_LENGTH: usize = 12;

/// Has one of `agent`, `acp` and `command`. It inherits none of these keys from its role.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub(super) struct Fallback {
    agent: Option<Vendor>,
    acp: Option<CommandLine>,
    command: Option<CommandLine>,
    args: Vec<String>,
    pub(super) env: BTreeMap<String, String>,
    model: Option<String>,
    stronger_model: Option<String>,
    /// Overrides keys of the role's sandbox.
    sandbox: Option<SandboxSetting>,
}

impl RoleConfig {
    /// Returns the role as it is run with each of its programs: its own, and then each fallback.
    pub fn with_each_program(&self) -> impl Iterator<Item = Self> {
        let fallbacks = (1..).zip(&self.fallback).map(|(place, fallback)| {
            let Fallback { agent, acp, command, args, env, model, stronger_model, .. } = fallback.clone();
            let mut role = self.clone();
            (role.agent, role.acp, role.command, role.args, role.env) = (agent, acp, command, args, env);
            (role.model, role.stronger_model, role.fallback_in_use) = (model, stronger_model, Some(place));
            role
        });
        std::iter::once(self.clone()).chain(fallbacks)
    }

    pub fn has_fallback(&self) -> bool {
        !self.fallback.is_empty()
    }

    /// Returns the role's name, with the place of the fallback that is in use.
    pub fn label(&self) -> String {
        match self.fallback_in_use {
            Some(place) => format!("{} (fallback {place})", self.name),
            None => self.name.to_string(),
        }
    }
}

impl Config {
    /// Returns each role that has a program, once for each of its programs.
    pub fn runnable_programs(&self) -> impl Iterator<Item = RoleConfig> {
        self.runnable_roles().flat_map(RoleConfig::with_each_program)
    }

    /// Returns the sandbox of the program that the role is run with.
    pub fn sandbox_of_program(&self, role: &RoleConfig) -> Sandbox {
        let own = role.fallback_in_use.and_then(|place| role.fallback.get(place - 1)?.sandbox.as_ref());
        let base = self.sandbox_of(&role.name);
        match own {
            Some(setting) => setting.applied_to(base),
            None => base,
        }
    }

    /// Roles share a login if they have the same program and variables. A fallback that has those of a program
    /// before it is there for another model's allowance, so its model and arguments tell it apart.
    pub fn login_of(&self, role: &RoleConfig) -> LoginId {
        let before = self.role(&role.name).into_iter().flat_map(RoleConfig::with_each_program);
        let is_repeated = before
            .take(role.fallback_in_use.unwrap_or(0))
            .any(|earlier| earlier.program() == role.program() && earlier.env == role.env);
        let program = role.program().map(|program| match program {
            AgentProgram::Vendor(vendor) => vec![vendor.key().to_owned()],
            AgentProgram::Acp(argv) | AgentProgram::Command(argv) => argv,
        });
        let parts = json!([program, role.env, is_repeated.then_some((&role.model, &role.args))]);
        LoginId(digest(&parts.to_string()).chars().take(LOGIN_ID_LENGTH).collect())
    }
}
