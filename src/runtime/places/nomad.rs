//! One batch job for each run, through the `nomad` program and its own variables, such as `NOMAD_TOKEN`.
//!
//! The job's task only sleeps until its deadline. The run is what `nomad alloc exec` starts beside it.

use std::collections::BTreeMap;
use std::process::Command;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{Delay, PlaceId, PlaceProvider, PlaceRequest, Started, cannot_start};
use crate::config::{Literal, NomadSettings};
use crate::error::{Error, Result};
use crate::phrase::{Phrase, phrase};
use crate::printable;
use crate::runtime::{RunHandle, check, subprocess};
use crate::store::CloneId;

/// The job has one group and one task, both of this name.
const TASK: &str = "run";
const USUAL_MEMORY: u64 = 2 << 30;
const ANSWER_TIMEOUT: Duration = Duration::from_secs(30);
/// Each look starts programs, so the pauses grow from the first of these to the second.
const PAUSES: [Duration; 2] = [Duration::from_millis(250), Duration::from_secs(5)];
const TIME_TO_RETURN_WORK: Duration = Duration::from_secs(30);
const LOOK_FOR_CANCELLATION: Duration = Duration::from_millis(50);
/// `nomad` has no exit status of its own for this.
const NO_SUCH_JOB: &str = "No job(s) with prefix or ID";

pub struct Nomad<'a>(pub &'a NomadSettings);

enum Progress {
    Running { allocation: String, node: String },
    Delayed(Delay),
    Failed(String),
    Undecided,
}

impl PlaceProvider for Nomad<'_> {
    fn program(&self) -> &'static str {
        "nomad"
    }

    fn keeps_files(&self) -> bool {
        false
    }

    fn start(
        &self,
        id: &PlaceId,
        request: &PlaceRequest,
        handle: &RunHandle,
        on_delay: &mut dyn FnMut(Delay),
    ) -> Result<Started> {
        let mut not_yet_running = Instant::now();
        self.ask(&["job", "run", "-detach", "-json", "-"], &self.specification(id, request).to_string())?;
        let ([mut pause, longest_pause], mut reported) = (PAUSES, None);
        loop {
            let since = Instant::now();
            sleep_unless_cancelled(pause, handle)?;
            pause = pause.mul_f32(1.5).min(longest_pause);
            let listing = self.listing(id.clone, since);
            let progress = match &*listing {
                Ok(listing) => listing.progress(&job_id(id)),
                // The job is still in the queue while the servers do not answer.
                Err(error) => Progress::Delayed(Delay::Queued(error.cause.clone())),
            };
            if listing.is_ok() && !matches!(progress, Progress::Running { .. }) {
                not_yet_running = since;
            }
            match progress {
                Progress::Running { allocation, node } => {
                    let lifetime = self.lifetime(request);
                    let deadline =
                        not_yet_running.checked_add(lifetime - (lifetime / 5).min(TIME_TO_RETURN_WORK));
                    return Ok(Started { address: allocation, location: format!("nomad {node}"), deadline });
                }
                Progress::Failed(why) => {
                    return Err(Error::failed(phrase!(
                        "Nomad could not start the job: {why}",
                        "Nomad 无法启动作业：{why}"
                    )));
                }
                Progress::Delayed(delay) if reported.as_ref() != Some(&delay) => {
                    on_delay(reported.insert(delay).clone())
                }
                Progress::Delayed(_) | Progress::Undecided => {}
            }
        }
    }

    fn command(&self, allocation: &str, argv: &[&str]) -> Result<Command> {
        let mut command =
            self.nomad(&["alloc", "exec", "-i", "-t=false", "-e", "none", "-task", TASK, "--", allocation]);
        command.args(argv);
        Ok(command)
    }

    fn remove(&self, id: &PlaceId) -> Result<()> {
        match self.ask(&["job", "stop", "-detach", "-purge", "-yes", &job_id(id)], "") {
            Err(error) if !error.cause.english.contains(NO_SUCH_JOB) => Err(error),
            _ => Ok(()),
        }
    }
}

/// The clone's identity is in the ID, so that no clone can name another's job.
fn job_prefix(clone: CloneId) -> String {
    format!("helmroom-{clone:.16}-")
}

fn job_id(id: &PlaceId) -> String {
    job_prefix(id.clone) + id.name
}

fn sleep_unless_cancelled(pause: Duration, handle: &RunHandle) -> Result<()> {
    let started = Instant::now();
    while !handle.is_cancelled() {
        if started.elapsed() >= pause {
            return Ok(());
        }
        std::thread::sleep(LOOK_FOR_CANCELLATION);
    }
    Err(check::stopped())
}

impl Nomad<'_> {
    fn lifetime(&self, request: &PlaceRequest) -> Duration {
        self.0.deadline().unwrap_or(request.time_limit)
    }

    /// The specification holds only the settings, numbers and a label, and nothing of the run.
    fn specification(&self, id: &PlaceId, request: &PlaceRequest) -> Value {
        let settings = self.0;
        let deadline = self.lifetime(request);
        let mut config = json!(settings.config);
        (config["command"], config["args"]) = (json!("sleep"), json!([deadline.as_secs().to_string()]));
        if let Some(image) = &settings.image {
            config["image"] = json!(image);
        }
        let constraints = settings.constraints.iter().map(|constraint| {
            json!({
                "LTarget": constraint.attribute.interpolated(),
                "Operand": constraint.operator.as_ref().map_or("=", Literal::as_str),
                "RTarget": constraint.value,
            })
        });
        let megahertz = request.sandbox.cpus.unwrap_or(1.0) * f64::from(settings.mhz_per_cpu());
        let label = request.label.replace(|letter: char| !letter.is_alphanumeric(), "-");
        json!({"Job": {
            "ID": job_id(id),
            "Name": format!("helmroom-{}", &label[..label.floor_char_boundary(64)]),
            "Type": "batch",
            "Datacenters": ["*"],
            "NodePool": settings.node_pool,
            "Meta": {"helmroom_clone": id.clone},
            "Constraints": constraints.collect::<Vec<_>>(),
            "TaskGroups": [{
                "Name": TASK,
                "Count": 1,
                // Only the supervisor starts a run again.
                "RestartPolicy": {"Attempts": 0, "Mode": "fail"},
                "ReschedulePolicy": {"Attempts": 0, "Unlimited": false},
                "Disconnect": {"Replace": false},
                "Tasks": [{
                    "Name": TASK,
                    "Driver": settings.driver,
                    "Config": config,
                    "Resources": {
                        "CPU": megahertz.ceil() as u64,
                        "MemoryMB": request.sandbox.memory.unwrap_or(USUAL_MEMORY).div_ceil(1 << 20),
                    },
                }],
            }],
        }})
    }

    /// Returns a listing that was begun after `since`. The runs that wait share it, because fifty that each
    /// asked for themselves would keep this machine busy starting `nomad`.
    fn listing(&self, clone: CloneId, since: Instant) -> Arc<Result<Listing>> {
        type Taken = (Instant, Arc<Result<Listing>>);
        static LATEST: Mutex<BTreeMap<String, Taken>> = Mutex::new(BTreeMap::new());
        let filter = format!("JobID contains \"{}\"", job_prefix(clone));
        let key = json!([self.0.address, self.0.namespace, filter]).to_string();
        let mut latest = LATEST.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, listing)) = latest.get(&key).filter(|(begun, _)| *begun >= since) {
            return listing.clone();
        }
        let (begun, listing) = (Instant::now(), Arc::new(self.list(&filter)));
        latest.insert(key, (begun, listing.clone()));
        listing
    }

    fn list(&self, filter: &str) -> Result<Listing> {
        // No other command filters allocations.
        let allocations =
            self.read(&["operator", "api", "-X", "GET", "-filter", filter, "/v1/allocations"])?;
        Ok(Listing { allocations, evaluations: self.read(&["eval", "list", "-json", "-filter", filter])? })
    }

    fn nomad(&self, args: &[&str]) -> Command {
        let mut command = Command::new(self.program());
        command.args(args).env("NOMAD_CLI_NO_COLOR", "1").env("NOMAD_CLI_SHOW_HINTS", "false");
        for (variable, setting) in [("NOMAD_ADDR", &self.0.address), ("NOMAD_NAMESPACE", &self.0.namespace)] {
            command.envs(setting.as_ref().map(|value| (variable, value.as_str())));
        }
        command
    }

    fn read<T: DeserializeOwned>(&self, args: &[&str]) -> Result<T> {
        let answer = self.ask(args, "")?;
        serde_json::from_str(&answer).map_err(|error| {
            // `operator api` prints a refusal as if it were the answer.
            let said = printable::headline(&answer);
            Error::failed(phrase!("cannot read Nomad's answer: {said}", "无法读取 Nomad 的回答：{said}"))
                .caused_by(error)
        })
    }

    /// Returns what `nomad` printed, or fails with what it complained of.
    fn ask(&self, args: &[&str], input: &str) -> Result<String> {
        let printed = subprocess::run_within(&mut self.nomad(args), input, ANSWER_TIMEOUT)
            .map_err(|error| cannot_start(self.program(), error))?;
        match printed.code {
            Some(0) => Ok(printed.stdout),
            Some(_) => {
                let said = printable::line(&printable::one_line(&printed.stderr)).into_owned();
                Err(Error::failed(phrase!("nomad: {said}", "nomad：{said}")))
            }
            None => Err(Error::failed(phrase!("Nomad gave no answer in time", "Nomad 未按时响应"))),
        }
    }
}

/// Holds what Nomad knows of one clone's jobs.
struct Listing {
    allocations: Vec<Allocation>,
    evaluations: Vec<Evaluation>,
}

impl Listing {
    fn progress(&self, job: &str) -> Progress {
        let allocations = self.allocations.iter().filter(|allocation| allocation.job == job);
        if let Some(allocation) = allocations.max_by_key(|allocation| allocation.create_index) {
            return allocation.progress();
        }
        let evaluations = || self.evaluations.iter().filter(|evaluation| evaluation.job == job);
        // A job has an evaluation from the moment it is accepted.
        let latest = evaluations().max_by_key(|evaluation| evaluation.create_index);
        if latest.is_none_or(|evaluation| evaluation.triggered_by == "job-deregister") {
            return Progress::Failed("it was stopped".to_owned());
        }
        let failure = evaluations()
            .filter_map(|evaluation| {
                Some((evaluation.create_index, evaluation.failures.as_ref()?.get(TASK)?))
            })
            .max_by_key(|(index, _)| *index);
        failure.map_or(Progress::Undecided, |(_, why)| Progress::Delayed(Delay::Queued(why.describe())))
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Allocation {
    #[serde(rename = "ID")]
    id: String,
    #[serde(rename = "JobID")]
    job: String,
    create_index: u64,
    node_name: String,
    client_status: String,
    task_states: Option<BTreeMap<String, TaskState>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct TaskState {
    events: Option<Vec<TaskEvent>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct TaskEvent {
    #[serde(rename = "Type")]
    kind: String,
    display_message: String,
}

impl Allocation {
    fn progress(&self) -> Progress {
        let node = printable::line(&self.node_name).into_owned();
        let mut events =
            self.task_states.iter().flatten().flat_map(|(_, state)| state.events.iter().flatten());
        // After a failure, the last event only says that the task is not restarted.
        let last = events.rfind(|event| event.kind != "Not Restarting");
        let news = last.map_or(&self.client_status, |event| &event.display_message);
        let news = format!("{node}: {}", printable::line(news));
        match self.client_status.as_str() {
            "running" => Progress::Running { allocation: self.id.clone(), node },
            "pending" => Progress::Delayed(Delay::Starting(Phrase::verbatim(news))),
            _ => Progress::Failed(news),
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Evaluation {
    #[serde(rename = "JobID")]
    job: String,
    create_index: u64,
    triggered_by: String,
    #[serde(rename = "FailedTGAllocs")]
    failures: Option<BTreeMap<String, PlacementFailure>>,
}

/// Each map has the number of nodes that were passed over for each reason.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct PlacementFailure {
    dimension_exhausted: Option<BTreeMap<String, u64>>,
    constraint_filtered: Option<BTreeMap<String, u64>>,
    quota_exhausted: Option<Vec<String>>,
}

impl PlacementFailure {
    fn describe(&self) -> Phrase {
        let exhausted = self.dimension_exhausted.iter().flatten().map(|(resource, nodes)| {
            phrase!("not enough {resource} on {nodes} of the nodes", "{nodes} 个节点的 {resource} 不足")
        });
        let filtered = self.constraint_filtered.iter().flatten().map(|(constraint, nodes)| {
            phrase!("`{constraint}` rules out {nodes} of the nodes", "`{constraint}` 排除了 {nodes} 个节点")
        });
        let quotas = self.quota_exhausted.iter().flatten();
        let quotas = quotas.map(|quota| phrase!("the quota is used up: {quota}", "配额已用完：{quota}"));
        let reasons: Vec<Phrase> = exhausted.chain(filtered).chain(quotas).collect();
        if reasons.is_empty() {
            return phrase!("no node is available", "没有可用的节点");
        }
        let reasons = Phrase::joined(&reasons, "; ", "；");
        Phrase::from_fn(|language| printable::line(reasons.get(language)).into_owned())
    }
}
