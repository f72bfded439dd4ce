//! Going on with a run's conversation, in a later run or on a terminal.

use serde::{Deserialize, Serialize};

use super::vendors::profile_of;
use super::{Assignment, Invocation, Usage};
use crate::config::AgentProgram;
use crate::error::Result;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct EarlierSession {
    pub id: String,
    /// Earlier runs have counted this much of the session.
    pub usage: Usage,
}

/// Returns `None` for a program whose sessions cannot be resumed. The command has the run's MCP servers, model
/// and arguments, but not its limits on tools, since a person answers the program's questions.
pub fn resumption(assignment: &Assignment, session: &str) -> Result<Option<Invocation>> {
    let AgentProgram::Vendor(vendor) = &assignment.program else { return Ok(None) };
    let profile = profile_of(*vendor);
    let mut invocation = Invocation::of([profile.executable, profile.resume_argument, session]);
    (profile.protocol)(assignment).add_for_terminal(assignment, &mut invocation)?;
    invocation.add_each("--model", &assignment.model);
    invocation.add(without_options(&assignment.args, profile.unattended_options));
    Ok(Some(invocation))
}

/// Leaves out these options, each with the words that follow it up to the next option.
pub(super) fn without_options<'a>(arguments: &'a [String], options: &[&str]) -> Vec<&'a str> {
    let (mut kept, mut is_left_out) = (Vec::new(), false);
    for word in arguments {
        if word.starts_with('-') {
            is_left_out = options.contains(&word.split_once('=').map_or(word.as_str(), |(name, _)| name));
        }
        if !is_left_out {
            kept.push(word.as_str());
        }
    }
    kept
}
