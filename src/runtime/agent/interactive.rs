//! Which program a role's agent is on a terminal.

use super::Invocation;
use super::program::login_profile;
use super::resumption::without_options;
use super::vendors::profile_of;
use crate::board::RoleName;
use crate::config::{AgentProgram, RoleConfig, Vendor};

/// Returns the command that opens the role's own program, or else an installed one that the role is named after.
pub fn interactive_command(name: &RoleName, role: Option<&RoleConfig>) -> Option<Vec<String>> {
    let program = role.and_then(RoleConfig::program);
    let configured = program.as_ref().and_then(login_profile);
    let profile = configured.or_else(|| {
        let lower = name.as_str().to_lowercase();
        let is_named =
            |executable| lower.split(|c: char| !c.is_ascii_alphabetic()).any(|word| word == executable);
        let path =
            role.and_then(|role| role.env.get("PATH")).map(Into::into).or_else(|| std::env::var_os("PATH"));
        let mut profiles = Vendor::ALL.iter().copied().map(profile_of);
        profiles.find(|profile| {
            is_named(profile.executable) && which::which_in(profile.executable, path.as_ref(), "/").is_ok()
        })
    })?;
    let mut invocation = Invocation::of([profile.executable]);
    // The model and the arguments of another program would mean nothing to this one.
    if let Some(role) = role.filter(|_| configured.is_some() || program.is_none()) {
        invocation.add_each("--model", &role.model);
        if matches!(program, None | Some(AgentProgram::Vendor(_))) {
            invocation.add(without_options(&role.args, profile.unattended_options));
        }
    }
    Some(invocation.argv)
}
