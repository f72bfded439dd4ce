//! Adds to the sandboxes in the configuration what the PM grants.

use serde_json::{Map, Value, json};

use super::settings::change_role;
use super::{Config, Network, Sandbox};
use crate::error::Result;
use crate::rules::restriction::{Grant, GrantList};

impl Config {
    /// Tells whether the configuration already allows what the grant would add to it.
    pub fn has_grant(&self, grant: &Grant) -> bool {
        let sandbox = self.sandbox_for(grant.role.as_ref());
        let list = match (grant.list, sandbox.network) {
            (GrantList::Files, _) | (GrantList::Network, Network::Off) => return false,
            (GrantList::Network, Network::On) => return true,
            (GrantList::Network, Network::Hosts(hosts)) => hosts,
            (GrantList::Cache, _) => self.cache_entries(),
            (GrantList::Read, _) => sandbox.read,
            (GrantList::Write, _) => sandbox.write,
        };
        grant.entries.iter().all(|entry| list.contains(entry))
    }

    fn cache_entries(&self) -> Vec<String> {
        self.caches().iter().map(|folder| folder.as_str().to_owned()).collect()
    }

    /// Returns `text` with the grants added. A task's files are not in the configuration, and are left out.
    pub fn with_grants(text: Option<&str>, grants: &[Grant]) -> Result<String> {
        let config = Self::parse(text)?;
        let mut caches = config.cache_entries();
        Self::rewritten(text, |values| {
            for grant in grants.iter().filter(|grant| grant.list != GrantList::Files) {
                let sandbox = config.sandbox_for(grant.role.as_ref());
                match &grant.role {
                    _ if grant.list == GrantList::Cache => {
                        grant.add_to(&mut caches);
                        values.insert(grant.list.key().to_owned(), json!(caches));
                    }
                    Some(name) => change_role(values, name, |role| add(role, "sandbox", grant, sandbox)),
                    None => add(values, "check_sandbox", grant, sandbox),
                }
            }
        })
    }
}

/// Adds the grant to the table under `key`. `in_force` is the sandbox with all its settings applied.
fn add(parent: &mut Map<String, Value>, key: &str, grant: &Grant, in_force: Sandbox) {
    let mut table = match parent.get(key) {
        Some(Value::Object(table)) => table.clone(),
        None | Some(Value::Null) => Map::new(),
        Some(engine) => Map::from_iter([("engine".to_owned(), engine.clone())]),
    };
    let mut list: Vec<String> = match (grant.list, in_force.network) {
        // A table's hosts replace those of `sandbox`, where its other lists add to them.
        (GrantList::Network, Network::Hosts(hosts)) => hosts,
        _ => {
            let written = table.get(grant.list.key()).and_then(Value::as_array).into_iter().flatten();
            written.map(|entry| entry.as_str().map_or_else(|| entry.to_string(), str::to_owned)).collect()
        }
    };
    grant.add_to(&mut list);
    table.insert(grant.list.key().to_owned(), json!(list));
    parent.insert(key.to_owned(), table.into());
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Engine;

    #[test]
    fn a_grant_keeps_the_engine_the_inherited_hosts_and_the_other_sandboxes() {
        let text =
            "sandbox: {network: [a.test]} # ours\nroles:\n- name: web\n  sandbox: bwrap\n- name: api\n";
        let grant =
            Grant { list: GrantList::Network, role: Some("web".into()), entries: vec!["b.test:443".into()] };
        let new = Config::with_grants(Some(text), std::slice::from_ref(&grant)).unwrap();
        let config = Config::parse(Some(&new)).unwrap();
        let (web, one) = (config.sandbox_of(&"web".into()), Network::Hosts(vec!["a.test".into()]));
        assert_eq!(web.engine, Engine::Bwrap);
        assert_eq!(web.network, Network::Hosts(vec!["a.test".into(), "b.test:443".into()]));
        assert_eq!(
            [&config.sandbox_of(&"api".into()).network, &config.sandbox_of_checks().network],
            [&one; 2]
        );
        assert!(config.has_grant(&grant) && new.contains("# ours"), "{new}");
    }
}
