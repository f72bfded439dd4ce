//! What a tool is made of, and who is offered it.

use rmcp::model::{JsonObject, ToolAnnotations};
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::Client;
use crate::api;
use crate::board::{RoleName, State};
use crate::error::{AboutFile, Result};
use crate::ops::{self, Receipt};
use crate::project::{Project, Snapshot};
use crate::rules::{Caller, Duty, faults};

type Handler = Box<dyn Fn(&Client, Value) -> Result<Value> + Send + Sync>;

pub struct Tool {
    pub listing: rmcp::model::Tool,
    pub audience: Audience,
    /// A string is given to the model as text, and anything else as JSON.
    pub run: Handler,
}

#[derive(Clone, Copy)]
pub enum Audience {
    Anyone,
    /// The tool is offered to the PM and to every agent.
    Named,
    Agents,
    /// The tool is offered to agents whose cards let them write this state.
    Writers(State),
    /// The tool is offered to leads and verifiers.
    Judges,
    /// The tool is offered to leads, verifiers, and agents whose cards let them pass their own work up.
    Checkers,
    Duty(Duty),
    DutyAndPm(Duty),
    /// The tool is offered to implementers and coordinators.
    Splitters,
    PlansFirst,
    LeadsAndPm,
    Pm,
}

impl Audience {
    pub fn includes(self, known: Option<(&Snapshot, &Caller)>) -> bool {
        let (snapshot, name) = match known {
            None => return matches!(self, Self::Anyone),
            Some((_, Caller::Pm)) => {
                return matches!(
                    self,
                    Self::Anyone | Self::Named | Self::DutyAndPm(_) | Self::LeadsAndPm | Self::Pm
                );
            }
            Some((snapshot, Caller::Agent(name))) => (snapshot, name),
        };
        let card = snapshot.team.role(name).and_then(|role| role.states.as_ref());
        let duty = snapshot.team.duty(name);
        let checks_others = snapshot.team.is_lead(name) || duty == Duty::Verifier;
        match self {
            Self::Anyone | Self::Named | Self::Agents => true,
            Self::Writers(state) => card.is_none_or(|states| states.contains(&state)),
            Self::Judges => checks_others,
            Self::LeadsAndPm => snapshot.team.is_lead(name),
            Self::Duty(wanted) | Self::DutyAndPm(wanted) => duty == wanted,
            Self::Splitters => matches!(duty, Duty::Implementer | Duty::Coordinator),
            Self::PlansFirst => snapshot.config.role(name).is_some_and(|role| role.plan_first),
            Self::Checkers => checks_others || card.is_some_and(|states| states.contains(&State::InReview)),
            Self::Pm => false,
        }
    }
}

impl Tool {
    pub fn new<A: DeserializeOwned + JsonSchema + 'static>(
        name: &'static str,
        audience: Audience,
        description: &'static str,
        run: fn(&Client, A) -> Result<Value>,
    ) -> Self {
        let listing = rmcp::model::Tool::new(name, description, schema::<A>());
        Self {
            listing,
            audience,
            run: Box::new(move |client, arguments| run(client, faults::parse(arguments)?)),
        }
    }

    pub fn read_only(self) -> Self {
        Self { listing: self.listing.annotate(ToolAnnotations::new().read_only(true)), ..self }
    }
}

/// Returns the schema without references, and with `properties` even where there are none, as some clients
/// require.
pub fn schema<A: JsonSchema>() -> JsonObject {
    let settings = SchemaSettings::draft2020_12().with(|settings| settings.inline_subschemas = true);
    let mut schema = settings.into_generator().into_root_schema_for::<A>();
    let schema = schema.ensure_object();
    schema.retain(|key, _| key != "title" && key != "$schema");
    schema.entry("properties").or_insert(Value::Object(JsonObject::new()));
    std::mem::take(schema)
}

impl Client {
    /// Makes a change to the board as the client, and commits it.
    pub fn change(&self, make: impl FnOnce(&Project, Option<&RoleName>) -> Result<Receipt>) -> Result<Value> {
        let receipt = make(&self.project, self.name.as_ref())?;
        answer(api::Change::of(&receipt, &ops::commit(&self.project, &receipt), self.language))
    }
}

pub fn answer(answer: impl Serialize) -> Result<Value> {
    serde_json::to_value(answer).about("stdout".as_ref())
}
