//! Shows a run which package mirrors and tool versions the user has chosen, without the tokens that lie in
//! the same files.
//!
//! Only known keys are copied, so a key that is new or unknown stays hidden.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use crate::files::text_if_present;
use crate::pattern;

#[derive(Clone, Copy)]
enum Format {
    /// Each line is a `[section]`, or a key and its value.
    Lines,
    Toml,
    Yaml,
    Maven,
}

struct SettingsFile {
    /// The variable's value, if it has one, replaces the second of these in the home folder.
    moved_by: (&'static str, &'static str),
    /// Each of these is a path below that, and an empty one is the file itself.
    names: &'static [&'static str],
    format: Format,
    keys: &'static str,
}

const IN_HOME: (&str, &str) = ("HOME", "");
const IN_CONFIG: (&str, &str) = ("XDG_CONFIG_HOME", ".config");
const NPM: &str = "registry cafile strict-ssl disturl";
const PIP: &str = "index-url extra-index-url trusted-host cert";
const UV: &str = "index-url extra-index-url url name default explicit index-strategy allow-insecure-host \
                  native-tls system-certs python-install-mirror";
const CARGO: &str = "replace-with registry directory local-registry git branch tag rev index default cainfo \
                     check-revoke multiplexing git-fetch-with-cli";
const GO: &str = "GOPROXY GOSUMDB GONOPROXY GONOSUMDB GOPRIVATE GOINSECURE GOTOOLCHAIN";
const YARN: &str = "npmRegistryServer httpsCaFilePath enableStrictSsl unsafeHttpWhitelist";
/// These keys name a file of trusted certificates, or a mirror on the disk.
const PATH_KEYS: [&str; 6] = ["directory", "local-registry", "cafile", "cert", "cainfo", "httpsCaFilePath"];

const fn file(
    moved_by: (&'static str, &'static str),
    names: &'static [&'static str],
    format: Format,
    keys: &'static str,
) -> SettingsFile {
    SettingsFile { moved_by, names, format, keys }
}

const FILES: [SettingsFile; 13] = [
    file(("NPM_CONFIG_USERCONFIG", ".npmrc"), &[""], Format::Lines, NPM),
    file(IN_CONFIG, &["pnpm/rc"], Format::Lines, NPM),
    file(IN_HOME, &[".yarnrc"], Format::Lines, NPM),
    file(IN_HOME, &[".yarnrc.yml"], Format::Yaml, YARN),
    file(IN_HOME, &[".bunfig.toml"], Format::Toml, "registry url cafile"),
    file(("PIP_CONFIG_FILE", ".pip/pip.conf"), &[""], Format::Lines, PIP),
    file(IN_CONFIG, &["pip/pip.conf"], Format::Lines, PIP),
    file(IN_CONFIG, &["uv/uv.toml"], Format::Toml, UV),
    file(("CARGO_HOME", ".cargo"), &["config.toml", "config"], Format::Toml, CARGO),
    file(IN_CONFIG, &["go/env"], Format::Lines, GO),
    file(IN_HOME, &[".m2/settings.xml"], Format::Maven, "id name url mirrorOf"),
    file(IN_CONFIG, &["mise/config.toml"], Format::Toml, "tools.* alias.* trusted_config_paths"),
    file(IN_HOME, &[".mise.toml"], Format::Toml, "tools.* alias.*"),
];

/// One of the user's settings files, as a run gets it.
pub struct FilteredFile {
    pub path: PathBuf,
    pub text: String,
    pub named_paths: Vec<PathBuf>,
}

/// Returns the files that have something to show.
pub fn filtered_files(home: &Path, environment: &BTreeMap<String, String>) -> Vec<FilteredFile> {
    let mut filtered = Vec::new();
    for SettingsFile { moved_by: (variable, usual), names, format, keys } in FILES {
        let moved = [variable.to_owned(), variable.to_lowercase()]
            .into_iter()
            .find_map(|name| environment.get(&name));
        let base = home.join(moved.filter(|path| !path.is_empty()).map_or(usual, String::as_str));
        for path in names.iter().map(|name| base.join(name).components().collect::<PathBuf>()) {
            let Some(text) = path.is_file().then(|| text_if_present(&path)).flatten() else { continue };
            let mut filter = Filter { keys, home, named_paths: Vec::new() };
            if let Some(text) = filter.file(format, &text) {
                filtered.push(FilteredFile { path, text, named_paths: filter.named_paths });
            }
        }
    }
    filtered
}

struct Filter<'a> {
    /// These words are the keys to keep, at any depth. `key.*` keeps all that is below the key too.
    keys: &'a str,
    home: &'a Path,
    named_paths: Vec<PathBuf>,
}

impl Filter<'_> {
    /// Returns `None` if nothing is left. That goes for a file that cannot be parsed too, which its own tool
    /// reports to the user.
    fn file(&mut self, format: Format, text: &str) -> Option<String> {
        match format {
            Format::Lines => self.lines(text),
            Format::Toml => toml::to_string(&self.tree("", toml::from_str(text).ok()?, false)?).ok(),
            // JSON is YAML.
            Format::Yaml => Some(self.tree("", serde_saphyr::from_str(text).ok()?, false)?.to_string()),
            Format::Maven => self.maven(text),
        }
    }

    fn keeps(&self, key: &str) -> bool {
        self.keys.split_whitespace().any(|kept| kept == key)
    }

    /// Returns the value without logins and queries in its addresses, and notes a path that it names.
    fn value(&mut self, key: &str, value: &str) -> String {
        static PRIVATE: LazyLock<Regex> =
            LazyLock::new(|| pattern::regex(r#"(://)(?:[^\s/]*@)?([^\s?,|"'<]*)(?:\?[^\s,|"'<]*)?"#));
        if PATH_KEYS.contains(&key) {
            let path = value.trim().trim_matches(['"', '\'']);
            self.named_paths.push(self.home.join(path.strip_prefix("~/").unwrap_or(path)));
        }
        PRIVATE.replace_all(value, "$1$2").into_owned()
    }

    fn lines(&mut self, text: &str) -> Option<String> {
        let (mut kept, mut has_setting, mut is_continued) = (String::new(), false, false);
        for line in text.lines() {
            let end = line
                .trim_start()
                .find(['=', ' ', '\t'])
                .map_or(line.trim_start(), |at| &line.trim_start()[..at]);
            // npm has `@scope:registry`, and pip takes `index_url` and `index-url:` too.
            let key = end
                .trim_end_matches(':')
                .trim_matches('"')
                .rsplit(':')
                .next()
                .unwrap_or(end)
                .replace('_', "-");
            let has_comment = |at: &usize| line[..*at].ends_with(char::is_whitespace) || *at == 0;
            let line = line
                .match_indices(['#', ';'])
                .map(|(at, _)| at)
                .find(has_comment)
                .map_or(line, |at| &line[..at]);
            if line.starts_with('[') {
                kept += &format!("{line}\n");
                is_continued = false;
            } else if let Some(value) = line.trim_start().strip_prefix(end).filter(|_| self.keeps(&key)) {
                self.value(&key, value.trim_start_matches(['=', ' ', '\t']));
                kept += &format!("{}\n", self.value("", line.trim_start()));
                (has_setting, is_continued) = (true, true);
            } else if is_continued && line.starts_with([' ', '\t']) && is_lone_address(line) {
                kept += &format!("{}\n", self.value("", line));
            } else if !line.trim().is_empty() {
                is_continued = false;
            }
        }
        has_setting.then_some(kept)
    }

    fn tree(&mut self, key: &str, value: serde_json::Value, keeps_all: bool) -> Option<serde_json::Value> {
        use serde_json::Value;
        let keeps_all = keeps_all || self.keeps(&format!("{key}.*"));
        match value {
            Value::Object(fields) => {
                let kept = |(key, value): (String, Value)| {
                    self.tree(&key, value, keeps_all).map(|value| (key, value))
                };
                let fields: serde_json::Map<_, _> = fields.into_iter().filter_map(kept).collect();
                (!fields.is_empty()).then(|| fields.into())
            }
            Value::Array(items) => {
                let items: Vec<Value> =
                    items.into_iter().filter_map(|item| self.tree(key, item, keeps_all)).collect();
                (!items.is_empty()).then(|| items.into())
            }
            _ if !keeps_all && !self.keeps(key) => None,
            Value::String(text) => Some(self.value(key, &text).into()),
            other => Some(other),
        }
    }

    fn maven(&mut self, text: &str) -> Option<String> {
        let inside = |text: &str, tag: &str| -> Vec<String> {
            let (start, end) = (format!("<{tag}>"), format!("</{tag}>"));
            text.split(&start).skip(1).filter_map(|rest| Some(rest.split_once(&end)?.0.to_owned())).collect()
        };
        let mut pieces = text.split("<!--");
        let mut uncommented = pieces.next()?.to_owned();
        uncommented.extend(pieces.filter_map(|piece| Some(piece.split_once("-->")?.1)));
        let mut mirrors = String::new();
        for mirror in inside(&uncommented, "mirror") {
            mirrors += "<mirror>";
            for key in self.keys.split_whitespace() {
                for value in inside(&mirror, key) {
                    mirrors += &format!("<{key}>{}</{key}>", self.value(key, &value));
                }
            }
            mirrors += "</mirror>\n";
        }
        (!mirrors.is_empty()).then(|| format!("<settings><mirrors>\n{mirrors}</mirrors></settings>\n"))
    }
}

/// pip continues a list on indented lines, each with one address or host and no key.
fn is_lone_address(line: &str) -> bool {
    let start = line.split("://").next().unwrap_or(line).trim();
    !start.is_empty() && !start.contains(['=', ' ', '/'])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(name: &str, text: &str) -> Option<FilteredFile> {
        let home = tempfile::tempdir().unwrap();
        std::fs::create_dir_all(home.path().join(name).parent().unwrap()).unwrap();
        std::fs::write(home.path().join(name), text).unwrap();
        filtered_files(home.path(), &BTreeMap::new()).pop()
    }

    #[test]
    fn each_tool_keeps_its_mirror_and_loses_its_tokens() {
        for (name, text, expected) in [
            (
                ".npmrc",
                "registry=https://me:SECRET@m.test/ ; SECRET\n//m.test/:_authToken=SECRET\n  _auth=SECRET\n@our:registry = https://o.test/?k=SECRET\n",
                "registry=https://m.test/ \n@our:registry = https://o.test/\n",
            ),
            (".yarnrc", "registry \"https://m.test\"\n_authToken SECRET\n", "registry \"https://m.test\"\n"),
            (
                ".yarnrc.yml",
                "npmAuthToken: SECRET\nnpmScopes:\n  our: {npmRegistryServer: 'https://o.test', npmAuthIdent: SECRET}\n",
                r#"{"npmScopes":{"our":{"npmRegistryServer":"https://o.test"}}}"#,
            ),
            (
                ".config/pip/pip.conf",
                "[global]\nproxy =\n  SECRET\nextra_index_url =\n  https://SECRET@a.test/\n  https://b.test/\n# SECRET\n",
                "[global]\nextra_index_url =\n  https://a.test/\n  https://b.test/\n",
            ),
            (
                ".config/uv/uv.toml",
                "publish-token = 'SECRET'\n[[index]]\nurl = 'https://me:SECRET@m.test/simple'\ndefault = true\n",
                "[[index]]\nurl = \"https://m.test/simple\"\ndefault = true\n",
            ),
            (
                ".cargo/config.toml",
                "[source.crates-io]\nreplace-with = 'our'\n[registry]\ntoken = 'SECRET'\n[env]\nA = 'SECRET'\n",
                "[source.crates-io]\nreplace-with = \"our\"\n",
            ),
            (
                ".config/go/env",
                "GOPROXY=https://me:SECRET@a.test,https://SECRET@b.test|direct\nGOAUTH=SECRET\n",
                "GOPROXY=https://a.test,https://b.test|direct\n",
            ),
            (
                ".m2/settings.xml",
                "<settings><server><password>SECRET</password></server><!-- <mirror><id>old</id></mirror> -->\
                 <mirror><id>our</id><url>https://me:SECRET@m.test</url><mirrorOf>*</mirrorOf></mirror></settings>",
                "<settings><mirrors>\n<mirror><id>our</id><url>https://m.test</url><mirrorOf>*</mirrorOf></mirror>\n</mirrors></settings>\n",
            ),
            (
                ".config/mise/config.toml",
                "[env]\nA = 'SECRET'\n[tools]\nnode = '22'\n",
                "[tools]\nnode = \"22\"\n",
            ),
        ] {
            assert_eq!(shown(name, text).unwrap().text, expected, "{name}");
        }
    }

    #[test]
    fn a_file_with_only_tokens_or_with_a_mistake_is_not_shown() {
        assert!(shown(".npmrc", "//m.test/:_authToken=SECRET\n").is_none());
        assert!(shown(".cargo/config.toml", "[source\ntoken = 'SECRET'").is_none());
    }
}
