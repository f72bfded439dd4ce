//! What a program cannot work without, and a sandbox must therefore let through.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::Value;
use shlex::Shlex;

use super::environment::Environment;
use super::program::login_profile;
use super::settings;
use crate::config::AgentProgram;
use crate::files::is_program;
use crate::runtime::launch::ProgramPath;
use crate::secrets::is_credential;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Needs {
    /// These paths hold the program's settings, login and sessions, and the files that its settings name.
    pub state: Vec<ProgramPath>,
    /// The program gets these variables in any sandbox, although they may hold credentials.
    pub variables: Vec<String>,
    /// Each entry is `host` or `host:port`.
    pub hosts: Vec<String>,
}

pub fn needs(program: &AgentProgram, home: &Path, environment: &BTreeMap<String, String>) -> Needs {
    let Some(profile) = login_profile(program) else { return Needs::default() };
    let owned = |words: &[&str]| words.iter().map(|word| (*word).to_owned()).collect();
    let mut needs = Needs {
        state: (profile.state_paths)(Environment { home, variables: environment }),
        variables: owned(profile.variables),
        hosts: owned(profile.hosts),
    };
    if let Some(folder) = needs.state.first().map(|first| first.path().clone()) {
        for file in profile.settings_files.iter().chain(&[".env"]) {
            for path in settings::files_named(&folder, file) {
                let settings = Value::Object(settings::read(&path));
                needs.add_providers("", &settings);
                needs.state.extend(named_files("", &settings, home).into_iter().map(ProgramPath::Named));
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
    let is_setting = |(name, value): &(&String, &String)| {
        profile.setting_prefixes.iter().any(|start| name.starts_with(start)) && !is_credential(name, value)
    };
    needs.variables.extend(environment.iter().filter(is_setting).map(|(name, _)| name.clone()));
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

/// These settings hold a command that gives the program its key, or the path of a certificate. The keys are
/// in lower case, without underscores.
const FILE_SETTINGS: [&str; 8] = [
    "apikeyhelper",
    "awscredentialexport",
    "awsauthrefresh",
    "otelheadershelper",
    "nodeextracacerts",
    "sslcertfile",
    "claudecodeclientcert",
    "claudecodeclientkey",
];

/// Returns the files that the settings in `value` cannot work without: key helpers, certificates, the scripts
/// of hooks, and what OpenCode includes with `{file:…}`.
fn named_files(key: &str, value: &Value, home: &Path) -> Vec<PathBuf> {
    let text = match value {
        Value::String(text) => text,
        Value::Array(items) => return items.iter().flat_map(|item| named_files(key, item, home)).collect(),
        Value::Object(fields) => {
            // A run does not get the user's MCP servers, so it does not get their files.
            let fields = fields.iter().filter(|(key, _)| !key.starts_with("mcp"));
            return fields.flat_map(|(key, value)| named_files(key, value, home)).collect();
        }
        _ => return Vec::new(),
    };
    let key = key.to_lowercase().replace('_', "");
    let is_hook = key == "command" || key == "notify";
    let words: Vec<String> = if is_hook || FILE_SETTINGS.contains(&&*key) {
        Shlex::new(text).chain([text.clone()]).collect()
    } else {
        text.split("{file:").skip(1).filter_map(|rest| Some(rest.split_once('}')?.0.to_owned())).collect()
    };
    let path_of = |word: &String| {
        let in_home = ["~/", "$HOME/", "${HOME}/"].iter().find_map(|start| word.strip_prefix(start));
        in_home.map_or_else(|| PathBuf::from(word), |rest| home.join(rest))
    };
    // A hook's other arguments may be files of the user's that have nothing to do with the run.
    let is_needed =
        |path: &PathBuf| path.is_absolute() && if is_hook { is_program(path) } else { path.is_file() };
    // A container has system programs of its own, which the host's must not cover.
    let is_system = |path: &PathBuf| ["/usr", "/bin", "/sbin"].iter().any(|folder| path.starts_with(folder));
    words.iter().map(path_of).filter(|path| is_needed(path) && !is_system(path)).collect()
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
