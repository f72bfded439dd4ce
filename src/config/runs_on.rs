//! `runs_on`: the other machine on which a role's runs, or all of a project's, take place.

use std::fmt;

use serde::de::value::MapAccessDeserializer;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::nomad::NomadSettings;
use super::{Config, RoleConfig};
use crate::printable;

const USUAL_PROGRAM: &str = "helmroom";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunsOn {
    pub backend: Backend,
    /// This is helmroom's path on the far side, or its name on the `PATH` there.
    pub helmroom: String,
    /// The PM allows these to go there, over the stream.
    pub send: Vec<Sendable>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Backend {
    Ssh(SshHost),
    Nomad(Box<NomadSettings>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Sendable {
    /// The credentials among the variables that the run would have here.
    Keys,
    /// The files that `.worktreeinclude` names.
    Worktreeinclude,
}

impl RunsOn {
    pub fn sends(&self, what: Sendable) -> bool {
        self.send.contains(&what)
    }
}

/// Gives a short name, such as `ssh builder` or `nomad`.
impl fmt::Display for RunsOn {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.backend {
            Backend::Ssh(host) => write!(f, "ssh {}", host.as_str()),
            Backend::Nomad(_) => f.write_str("nomad"),
        }
    }
}

/// A destination for `ssh`, which neither it nor a `ProxyCommand`'s shell can take for anything else.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct SshHost(String);

impl SshHost {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for SshHost {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let is_plain = |part: &str| {
            !part.is_empty()
                && !part.starts_with('-')
                && part.chars().all(|letter| letter.is_ascii_alphanumeric() || "._-:".contains(letter))
        };
        if text.strip_prefix("ssh://").unwrap_or(&text).split('@').all(is_plain) {
            Ok(Self(text))
        } else {
            Err(format!("`{text}` is not a host such as builder or me@builder.example.com"))
        }
    }
}

/// Has either `ssh` or `nomad`.
#[derive(Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub(super) struct PlaceTable {
    /// The host, as you name it to `ssh`.
    ssh: Option<SshHost>,
    nomad: Option<Box<NomadSettings>>,
    /// The path of helmroom there, if it is not on the `PATH`.
    helmroom: Option<String>,
    /// What may go there besides the code.
    send: Vec<Sendable>,
}

impl TryFrom<PlaceTable> for RunsOn {
    type Error = String;

    fn try_from(table: PlaceTable) -> Result<Self, String> {
        let backend = match (table.ssh, table.nomad) {
            (Some(host), None) => Backend::Ssh(host),
            (None, Some(settings)) => settings.check().map(|()| Backend::Nomad(settings))?,
            _ => return Err("`runs_on` needs either `ssh` or `nomad`".to_owned()),
        };
        let helmroom = table.helmroom.unwrap_or_else(|| USUAL_PROGRAM.to_owned());
        if helmroom.is_empty() || helmroom.starts_with('-') || helmroom.contains(char::is_control) {
            return Err(format!("`{helmroom}` is not the path of a program"));
        }
        if helmroom.starts_with('~') && matches!(backend, Backend::Nomad(_)) {
            return Err(format!("Nomad does not expand the `~` of `{helmroom}`"));
        }
        Ok(Self { backend, helmroom, send: table.send })
    }
}

/// `here` is written for a role that stays on this machine while the project's runs go elsewhere.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct PlaceSetting(Option<RunsOn>);

// This is written by hand, since an untagged enum would lose the line of a misspelled key.
impl<'de> Deserialize<'de> for PlaceSetting {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct HereOrTable;
        impl<'de> Visitor<'de> for HereOrTable {
            type Value = Option<RunsOn>;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("here, {ssh: HOST} or {nomad: {driver: NAME}}")
            }

            fn visit_str<E: serde::de::Error>(self, word: &str) -> Result<Self::Value, E> {
                match word {
                    "here" => Ok(None),
                    _ => Err(E::invalid_value(serde::de::Unexpected::Str(word), &self)),
                }
            }

            fn visit_map<M: MapAccess<'de>>(self, map: M) -> Result<Self::Value, M::Error> {
                let table = PlaceTable::deserialize(MapAccessDeserializer::new(map))?;
                table.try_into().map(Some).map_err(serde::de::Error::custom)
            }
        }
        deserializer.deserialize_any(HereOrTable).map(Self)
    }
}

impl Config {
    /// Returns where the role's runs take place, or `None` for this machine.
    pub fn runs_on_of<'a>(&'a self, role: &'a RoleConfig) -> Option<&'a RunsOn> {
        role.runs_on.as_ref().or(self.runs_on.as_ref())?.0.as_ref()
    }

    /// Returns the project's own `runs_on`, which also holds for the merge's check.
    pub fn runs_on(&self) -> Option<&RunsOn> {
        self.runs_on.as_ref()?.0.as_ref()
    }

    /// Returns those of `runnable_programs` that are started on this machine.
    pub fn local_programs(&self) -> impl Iterator<Item = RoleConfig> {
        self.runnable_programs().filter(|role| self.runs_on_of(role).is_none())
    }

    /// Lists all that is said of other machines, for the PM to check.
    pub(super) fn place_lines(&self) -> Vec<String> {
        let project = self.runs_on().map(|place| format!("runs_on: {}", in_full(place)));
        let roles =
            self.runnable_roles().filter(|role| self.runs_on_of(role) != self.runs_on()).map(|role| {
                format!("{}: runs_on {}", role.name, self.runs_on_of(role).map_or("here".to_owned(), in_full))
            });
        project.into_iter().chain(roles).collect()
    }
}

fn in_full(place: &RunsOn) -> String {
    let mut table = json!(place.backend);
    if place.helmroom != USUAL_PROGRAM {
        table["helmroom"] = json!(place.helmroom);
    }
    if !place.send.is_empty() {
        table["send"] = json!(place.send);
    }
    printable::setting(&table)
}
