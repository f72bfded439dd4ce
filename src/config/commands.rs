//! Lists all that a configuration runs, for the PM to accept.

use serde_json::json;

use crate::config::{CachePath, Config, RoleConfig, Sandbox};
use crate::printable;

impl Config {
    /// Lists each command that this configuration runs, and its sandbox, for the PM to check.
    pub fn commands(&self) -> Vec<String> {
        let mut lines: Vec<String> = [
            ("setup", &self.setup),
            ("check", &self.check),
            ("preview", &self.preview),
            ("teardown", &self.teardown),
        ]
        .into_iter()
        .filter_map(|(name, command)| Some(format!("{name}: {}", command.as_ref()?)))
        .collect();
        let sandbox_line = |name: &str, sandbox: Sandbox| {
            (sandbox != Sandbox::default()).then(|| format!("{name}: sandbox {sandbox}"))
        };
        if !lines.is_empty() {
            lines.extend(sandbox_line("check", self.sandbox_of_checks()));
        }
        if !self.screenshots().is_empty() {
            lines.push(format!("screenshots: {}", printable::setting(&json!(self.screenshots()))));
        }
        if !self.caches().is_empty() {
            let folders: Vec<&str> = self.caches().iter().map(CachePath::as_str).collect();
            lines.push(format!("cache: {}", printable::setting(&json!(folders))));
        }
        lines.extend(self.sharing_lines());
        lines.extend(self.place_lines());
        for role in self.runnable_roles() {
            let name = role.name.as_str();
            lines.push(program_line(role));
            lines.extend(role.check.iter().map(|check| format!("{name}: check {check}")));
            lines.extend(
                self.mcp_servers_of(role)
                    .iter()
                    .map(|(server, how)| format!("{name}: {server} {}", printable::setting(&json!(how)))),
            );
            lines.extend(sandbox_line(name, self.sandbox_of(&role.name)));
            for fallback in role.with_each_program().skip(1) {
                lines.push(program_line(&fallback));
                let sandbox = self.sandbox_of_program(&fallback);
                if sandbox != self.sandbox_of(&role.name) {
                    lines.push(format!("{}: sandbox {sandbox}", fallback.label()));
                }
            }
        }
        lines
    }
}

fn program_line(role: &RoleConfig) -> String {
    let vendor = role.agent.map(|vendor| vendor.key().to_owned());
    let program = role.acp.iter().chain(&role.command).map(ToString::to_string).chain(vendor);
    let variables = role.env.iter().map(|(variable, value)| format!("{variable}={value}"));
    format!(
        "{}: {}",
        role.label(),
        variables.chain(program).chain(role.args.clone()).collect::<Vec<_>>().join(" ")
    )
}
