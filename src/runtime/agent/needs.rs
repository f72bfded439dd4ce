//! What a program cannot work without, and a sandbox must therefore let through.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::program::login_profile;
use super::settings;
use crate::config::AgentProgram;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Needs {
    /// These paths hold the program's login and sessions, and must be writable. They may not exist yet.
    /// One that ends in `.json` is a file.
    pub state: Vec<PathBuf>,
    /// The program keeps these variables although they hold credentials.
    pub variables: Vec<String>,
    /// Each entry is `host` or `host:port`.
    pub hosts: Vec<String>,
}

/// The home folder and the variables that a program is started with.
#[derive(Clone, Copy)]
pub(super) struct Environment<'a> {
    pub home: &'a Path,
    pub variables: &'a BTreeMap<String, String>,
}

impl Environment<'_> {
    /// Returns the folder that `variable` names, or else `usual` in the home folder.
    pub fn folder(self, variable: &str, usual: &str) -> PathBuf {
        let named = self.variables.get(variable).filter(|path| !path.is_empty());
        self.home.join(named.map_or(usual, |path| path.strip_prefix("~/").unwrap_or(path)))
    }
}

pub fn needs(program: &AgentProgram, home: &Path, environment: &BTreeMap<String, String>) -> Needs {
    let Some(profile) = login_profile(program) else { return Needs::default() };
    let owned = |words: &[&str]| words.iter().map(|word| (*word).to_owned()).collect();
    let mut needs = Needs {
        state: (profile.state_paths)(Environment { home, variables: environment }),
        variables: owned(profile.variables),
        hosts: owned(profile.hosts),
    };
    if let Some(folder) = needs.state.first().cloned() {
        for file in profile.settings_files.iter().chain(&[".env"]) {
            for path in settings::files_named(&folder, file) {
                needs.add_providers("", &Value::Object(settings::read(&path)));
            }
        }
    }
    for variable in profile.variables {
        match environment.get(*variable) {
            // A variable may hold the text of a whole settings file.
            Some(text) if text.trim_start().starts_with(['{', '/']) => {
                needs.add_providers("", &Value::Object(settings::from_variable(variable, text)));
            }
            Some(text) => needs.add_provider_setting(variable, text),
            None => {}
        }
    }
    needs.state.dedup();
    for list in [&mut needs.hosts, &mut needs.variables] {
        list.sort();
        list.dedup();
    }
    needs
}

impl Needs {
    /// Adds the hosts and the key variables of the providers that `value` names, at any depth.
    fn add_providers(&mut self, key: &str, value: &Value) {
        match value {
            Value::String(text) => self.add_provider_setting(key, text),
            Value::Array(items) => {
                for item in items {
                    self.add_providers("", item);
                }
            }
            Value::Object(fields) => {
                for (key, value) in fields {
                    self.add_providers(key, value);
                }
            }
            _ => {}
        }
    }

    /// The programs spell the same keys as `base_url`, `baseURL` and `OPENAI_BASE_URL`.
    fn add_provider_setting(&mut self, key: &str, text: &str) {
        let key = key.to_lowercase().replace('_', "");
        if key.ends_with("baseurl") {
            self.hosts.extend(host_of(text));
        } else if key.ends_with("envkey") {
            self.variables.extend(leading_variable_name(text));
        } else if key == "apikey" {
            self.variables.extend(text.strip_prefix("{env:").and_then(leading_variable_name));
        }
    }
}

/// Returns the `host` or `host:port` of an HTTP address.
fn host_of(url: &str) -> Option<String> {
    let (scheme, rest) = url.trim().split_once("://")?;
    let is_http = scheme.eq_ignore_ascii_case("http") || scheme.eq_ignore_ascii_case("https");
    let host = rest.split(['/', '?', '#']).next()?.rsplit('@').next()?;
    (is_http && !host.is_empty()).then(|| host.to_owned())
}

fn leading_variable_name(text: &str) -> Option<String> {
    let name = text.split(|c: char| !c.is_alphanumeric() && c != '_').next()?;
    (!name.is_empty()).then(|| name.to_owned())
}
