//! A run's MCP servers, ready to be written in each program's notation.

use std::collections::BTreeMap;

use serde_json::Value;

use super::Assignment;

pub(super) const OWN_SERVER: &str = "helmroom";

pub(super) enum Server<'a> {
    Local { command: &'a str, args: Vec<&'a str>, env: BTreeMap<&'a str, &'a str> },
    Remote { url: &'a str },
}

impl Assignment {
    pub(super) fn mcp_servers(&self) -> impl Iterator<Item = (&str, Server<'_>)> {
        self.servers.iter().filter_map(|(name, server)| {
            let Some(line) = &server.command else {
                return Some((name.as_str(), Server::Remote { url: server.url.as_deref()? }));
            };
            let argv = line.argv();
            let (command, args) = argv.split_first()?;
            // Some programs clear a server's environment, and ours must know whose it is.
            let inherited =
                self.environment.iter().filter(|(key, _)| name == OWN_SERVER && key.starts_with("HELMROOM_"));
            let env = inherited.chain(&server.env).map(|(key, value)| (key.as_str(), value.as_str()));
            Some((name.as_str(), Server::Local { command, args: args.to_vec(), env: env.collect() }))
        })
    }

    pub(super) fn server_names(&self) -> Vec<&str> {
        self.servers.iter().map(|(name, _)| name.as_str()).collect()
    }

    /// Returns an object with a field for each server.
    pub(super) fn server_table(&self, notation: impl Fn(Server) -> Value) -> Value {
        self.mcp_servers().map(|(name, server)| (name, notation(server))).collect()
    }
}
