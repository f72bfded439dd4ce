//! `sandbox`: an engine's name, or a table of limits.

use std::fmt;

use serde::de::value::MapAccessDeserializer;
use serde::de::{Deserializer, IntoDeserializer, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::config::values::Size;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Engine {
    #[default]
    Auto,
    Bwrap,
    Docker,
    Podman,
    None,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Network {
    #[default]
    On,
    Off,
    #[serde(untagged)]
    Hosts(Vec<String>),
}

/// The sandbox of one role, or of checks, with all settings applied.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Sandbox {
    pub engine: Engine,
    /// The limit is in bytes.
    pub memory: Option<u64>,
    pub cpus: Option<f64>,
    pub network: Network,
    /// Only Docker and Podman use an image.
    pub image: Option<String>,
    /// These paths, such as `~/.npmrc`, may be read although they are otherwise hidden or absent.
    pub read: Vec<String>,
    /// These paths outside the worktree, such as `~/.cargo`, may be written.
    pub write: Vec<String>,
    /// These variables are passed on although they look like credentials.
    pub env: Vec<String>,
}

/// Lists the settings that differ from the defaults.
impl fmt::Display for Sandbox {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        const MIB: u64 = 1 << 20;
        let (mut own, usual) = (json!(self), json!(Self::default()));
        if let Some(bytes) = self.memory.filter(|bytes| bytes.is_multiple_of(MIB)) {
            own["memory"] = format!("{}MiB", bytes / MIB).into();
        }
        if let Some(settings) = own.as_object_mut() {
            settings.retain(|key, value| usual[key] != *value);
        }
        f.write_str(&crate::printable::setting(&own))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub(super) struct Table {
    #[serde(alias = "kind", alias = "type")]
    engine: Option<Engine>,
    memory: Option<Size>,
    #[serde(alias = "cpu")]
    cpus: Option<f64>,
    network: Option<Network>,
    image: Option<String>,
    read: Vec<String>,
    write: Vec<String>,
    env: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct SandboxSetting(Table);

impl SandboxSetting {
    /// Applies this setting to `base`. What it leaves out stays, and its lists add to those of `base`.
    pub(super) fn applied_to(&self, base: Sandbox) -> Sandbox {
        let table = self.0.clone();
        Sandbox {
            engine: table.engine.unwrap_or(base.engine),
            memory: table.memory.map(|size| size.0).or(base.memory),
            cpus: table.cpus.or(base.cpus),
            network: table.network.unwrap_or(base.network),
            image: table.image.or(base.image),
            read: [base.read, table.read].concat(),
            write: [base.write, table.write].concat(),
            env: [base.env, table.env].concat(),
        }
    }
}

// This is written by hand, since an untagged enum would lose the line of a misspelled key.
impl<'de> Deserialize<'de> for SandboxSetting {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct NameOrTable;
        impl<'de> Visitor<'de> for NameOrTable {
            type Value = Table;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("auto, bwrap, docker, podman, none, or a table")
            }

            fn visit_str<E: serde::de::Error>(self, name: &str) -> Result<Table, E> {
                Ok(Table { engine: Some(Engine::deserialize(name.into_deserializer())?), ..Table::default() })
            }

            fn visit_map<M: MapAccess<'de>>(self, map: M) -> Result<Table, M::Error> {
                Table::deserialize(MapAccessDeserializer::new(map))
            }
        }
        deserializer.deserialize_any(NameOrTable).map(Self)
    }
}

impl<'de> Deserialize<'de> for Network {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct SwitchOrHosts;
        impl<'de> Visitor<'de> for SwitchOrHosts {
            type Value = Network;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("on, off, or a list of hosts")
            }

            fn visit_bool<E: serde::de::Error>(self, is_on: bool) -> Result<Network, E> {
                Ok(if is_on { Network::On } else { Network::Off })
            }

            fn visit_str<E: serde::de::Error>(self, word: &str) -> Result<Network, E> {
                match word {
                    "on" => Ok(Network::On),
                    "off" | "none" => Ok(Network::Off),
                    _ => Err(E::invalid_value(serde::de::Unexpected::Str(word), &self)),
                }
            }

            fn visit_seq<S: SeqAccess<'de>>(self, hosts: S) -> Result<Network, S::Error> {
                Vec::deserialize(serde::de::value::SeqAccessDeserializer::new(hosts)).map(Network::Hosts)
            }
        }
        deserializer.deserialize_any(SwitchOrHosts)
    }
}
