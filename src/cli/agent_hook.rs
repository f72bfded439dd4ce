//! `agent-hook`: what an agent program's hooks call.

use std::io::{self, IsTerminal, Read, Write};

use super::call::Call;
use crate::logging::LogFailure;
use crate::ops::HookCall;

/// A waiting hook wakes Claude Code by ending with this status.
const WAKE: u8 = 2;

/// Answer a hook of an agent program. The program starts this itself
#[derive(clap::Args)]
#[command(hide = true)]
pub struct AgentHook {
    program: String,
    /// The hook is one of the project's settings
    #[arg(long)]
    project: bool,
    /// Wait until there is work for the resting agent
    #[arg(long)]
    wait: bool,
}

impl AgentHook {
    /// A failure is only logged, since the program would show it or take it for a refusal.
    pub fn run(self, call: &Call) -> u8 {
        // The input is read in any case, so that the program does not write to a closed pipe.
        let mut input = Vec::new();
        if !io::stdin().is_terminal() {
            io::stdin().read_to_end(&mut input).or_log("read a hook's input");
        }
        let Some(role) = &call.inherited_role else { return 0 };
        let hook = HookCall {
            program: &self.program,
            role,
            is_of_project: self.project,
            folder: call.folder(),
            board: call.board(),
        };
        if self.wait {
            let Some(text) = hook.await_work().or_log("wait for an agent's work").flatten() else { return 0 };
            writeln!(io::stderr(), "{text}").or_log("wake an agent");
            return WAKE;
        }
        if let Some(answer) = hook.answer(&input).or_log("answer a hook").flatten() {
            call.print_json(&answer).or_log("print a hook's answer");
        }
        0
    }
}
