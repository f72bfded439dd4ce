//! However a reading comes about, it must equal a reading of everything.

use std::fs;
use std::io::Write;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;
use tempfile::TempDir;

use super::*;
use crate::board::{JoinedState, Renumbering};
use crate::rules::ledger_state::Mark;
use crate::rules::running::{Notice, RunFact};
use crate::store::checkpoint::{self, INTERVAL};
use crate::store::clones::SeenClones;
use crate::store::{Store, StoreFile};

const STATES: [State; 5] = [State::Ready, State::InProgress, State::Submitted, State::Approved, State::Done];
const BOARDS: [&str; 2] = ["TASKS.md", "specs"];

/// `writer` lives as long as the test, as a supervisor would.
struct Fixture {
    folder: TempDir,
    writer: Store,
}

fn moved(task: usize, state: usize) -> Fact {
    let state = STATES[state % STATES.len()];
    Fact::State(format!("T{task}").into(), Mark { state, spelling: state.key().to_owned(), reason: None })
}

fn decision(board: &RepoPath, id: usize, undoes: Option<usize>, facts: Vec<Fact>) -> Record {
    let (id, undoes) = (id.to_string(), undoes.map(|id| id.to_string()));
    let decision = json!({"ticket": id, "action": Action::Set, "subject": "Set T1", "undoes": undoes});
    Record::decision(board, serde_json::from_value(decision).unwrap(), facts)
}

fn other_clone() -> CloneIdentity {
    CloneIdentity { id: CloneId([2; 32]), name: "laptop".to_owned().into() }
}

impl Fixture {
    /// The ledger starts just long enough to get a checkpoint.
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let fixture = Self { writer: Store::at(folder.path().join("helmroom")), folder };
        let board = BOARDS[0].into();
        fixture
            .writer
            .append(&Record::baseline(&board, vec![moved(0, 0), Fact::Config(Some("a".into()))]))
            .unwrap();
        for at in 2..INTERVAL {
            fixture.append_bytes(
                &[
                    serde_json::to_vec(&decision(&board, at, None, vec![moved(at % 7, at)])).unwrap(),
                    b"\n".into(),
                ]
                .concat(),
            );
        }
        assert!(!fixture.writer.file(StoreFile::LedgerCheckpoint).exists());
        fixture.writer.append(&Record::observation(&board, vec![moved(1, 1)])).unwrap();
        assert!(fixture.writer.file(StoreFile::LedgerCheckpoint).exists());
        fixture
    }

    fn new_process(&self) -> Store {
        Store::at(self.folder.path().join("helmroom"))
    }

    fn append_bytes(&self, bytes: &[u8]) {
        let file = fs::File::options().append(true).create(true).open(self.writer.file(StoreFile::Ledger));
        file.unwrap().write_all(bytes).unwrap();
    }

    fn edit(&self, file: StoreFile, edit: impl FnOnce(&mut Vec<u8>)) {
        let mut bytes = fs::read(self.writer.file(file)).unwrap_or_default();
        edit(&mut bytes);
        fs::write(self.writer.file(file), bytes).unwrap();
    }

    /// Returns the ledger, once all three ways to read it have agreed.
    fn agreed(&self) -> Arc<Ledger> {
        let (file, aside) = (self.writer.file(StoreFile::LedgerCheckpoint), self.folder.path().join("aside"));
        fs::rename(&file, &aside).unwrap();
        let whole = self.new_process().read_ledger().unwrap();
        assert!(!file.exists(), "a reader wrote a checkpoint");
        fs::rename(&aside, &file).unwrap();
        assert_eq!(self.new_process().read_ledger().unwrap(), whole);
        assert_eq!(self.writer.read_ledger().unwrap(), whole);
        whole
    }

    /// Adds a record to the other clone's log, as a sync does.
    fn receive(&self, record: &Record) {
        let CloneIdentity { id, name } = other_clone();
        let mut log = self.writer.clone_log(&id);
        log.next_batch(&name, &"root".into(), vec![serde_json::to_string(record).unwrap()], Vec::new());
        self.writer.save_clone_log(&id, &log).unwrap();
        if self.writer.seen_clones().own.is_none() {
            let others = [(id, (name, log.length()))].into();
            self.writer
                .save_seen_clones(&SeenClones {
                    own: Some(CloneId([1; 32])),
                    others,
                    ..SeenClones::default()
                })
                .unwrap();
        }
    }

    fn step(&self, number: usize, kind: u8, any: usize) {
        let (board, task): (RepoPath, TaskId) = (BOARDS[any % 5 / 4].into(), format!("T{}", any % 7).into());
        let (id, key, move_of_any) =
            (INTERVAL + number, format!("key {}", any % 3), vec![moved(any % 7, any / 7)]);
        let append = |record| self.writer.append(&record).unwrap();
        let observe = |fact| append(Record::observation(&board, vec![fact]));
        let flip = |bytes: &mut Vec<u8>| {
            let at = any % bytes.len().max(1);
            // A higher version would rightly be an error, and no digit becomes higher in this way.
            if let Some(byte) = bytes.get_mut(at) {
                *byte = b'0';
            }
        };
        match kind {
            0 => append(decision(&board, id, Some(id - 1 - any % 4), Vec::new())),
            1 => append(Record::baseline(&board, vec![moved(any % 7, 4), Fact::Config(Some(key))])),
            2 => append(Record::repair(&board, move_of_any)),
            3 => observe(Fact::Renumbered(key, Renumbering(vec![(task, format!("T{id}").into())]))),
            4 => observe(Fact::Joined(
                task,
                JoinedState { shown: STATES[3], opposed: Some([STATES[3], STATES[1]]) },
            )),
            5 => observe(Fact::Trusted(other_clone())),
            6 => observe(Fact::Distrusted(other_clone().id)),
            7 | 8 => self.receive(&decision(&board, id, None, move_of_any)),
            9 => observe(Fact::Consent(key)),
            10 => observe(Fact::FrozenFile("spec.md".into(), Some(key))),
            11 => observe(Fact::Stops([None].into_iter().filter(|_| any.is_multiple_of(2)).collect())),
            12 => observe(RunFact::Notice(Notice { key, ..Notice::default() }).into()),
            13 => observe(RunFact::Dismissed(key).into()),
            14 => observe(Fact::Clash(task, key)),
            15 => observe(Fact::Forgotten(task)),
            16 => self.writer.add_first_file(&BOARDS[1].into(), &BOARDS[0].into()).unwrap(),
            17 => self.append_bytes([&b"{\"version\":1,\"at"[..], b"damaged\n"][any % 2]),
            18 => self.edit(StoreFile::Ledger, |bytes| {
                bytes.truncate(bytes.len().saturating_sub([1, any % 600][any % 2]))
            }),
            19 => self.edit(StoreFile::Ledger, flip),
            20 => self.edit(StoreFile::Permissions, flip),
            21 => self.edit(StoreFile::LedgerCheckpoint, flip),
            22..26 => self.new_process().append(&Record::observation(&board, move_of_any)).unwrap(),
            _ => append(decision(&board, id, None, move_of_any)),
        }
    }
}

proptest! {
    #![proptest_config(Config { cases: 24, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_reading_through_a_checkpoint_equals_a_reading_of_everything(
        steps in prop::collection::vec((0..34_u8, 0..100_000_usize), 30)
    ) {
        let fixture = Fixture::new();
        for (number, (kind, any)) in steps.into_iter().enumerate() {
            fixture.step(number, kind, any);
            fixture.agreed();
        }
    }
}

fn state_of(ledger: &Ledger, task: &str) -> Option<State> {
    ledger.ledger_state(&BOARDS[0].into()).mark(&task.into()).map(|mark| mark.state)
}

#[test]
fn a_reader_starts_from_the_checkpoint_and_reads_what_was_appended() {
    let fixture = Fixture::new();
    let file = fixture.writer.file(StoreFile::LedgerCheckpoint);
    let mut saved: serde_json::Value = checkpoint::load(&file).unwrap();
    saved["ledger"]["known"]["only here"] = json!(null);
    checkpoint::save(&file, &saved).unwrap();
    fixture.writer.append(&Record::observation(&BOARDS[0].into(), vec![moved(9, 3)])).unwrap();
    let ledger = fixture.new_process().read_ledger().unwrap();
    assert!(ledger.has_known(&"only here".into()));
    assert_eq!(state_of(&ledger, "T9"), Some(State::Approved));
}

#[test]
fn a_ledger_that_is_cut_short_edited_or_replaced_is_noticed() {
    let fixture = Fixture::new();
    assert_eq!(state_of(&fixture.agreed(), "T1"), Some(State::InProgress));
    let text = fs::read_to_string(fixture.writer.file(StoreFile::Ledger)).unwrap();
    let replace = |text: &str| fixture.edit(StoreFile::Ledger, |bytes| *bytes = text.into());
    replace(&text[..=text.trim_end().rfind('\n').unwrap()]);
    assert_eq!(state_of(&fixture.agreed(), "T1"), Some(State::Done));
    replace(&text.replace("\"T2\"", "\"T8\""));
    assert_eq!(state_of(&fixture.agreed(), "T2"), None);
    replace(&format!("{text}damaged\n"));
    assert_eq!(fixture.agreed().damage(), Some(AlertKind::LedgerDamaged { line: INTERVAL + 1 }));
    fs::remove_file(fixture.writer.file(StoreFile::Ledger)).unwrap();
    assert_eq!(fixture.agreed().damage(), Some(AlertKind::LedgerLost));
}

#[test]
fn another_clones_records_count_exactly_while_it_is_trusted() {
    let (fixture, board) = (Fixture::new(), BOARDS[0].into());
    fixture.receive(&decision(&board, 500, None, vec![moved(9, 3)]));
    assert_eq!(state_of(&fixture.agreed(), "T9"), None);
    fixture.writer.append(&Record::observation(&board, vec![Fact::Trusted(other_clone())])).unwrap();
    assert_eq!(state_of(&fixture.agreed(), "T9"), Some(State::Approved));
    fixture.receive(&decision(&board, 501, None, vec![moved(9, 4)]));
    assert_eq!(state_of(&fixture.agreed(), "T9"), Some(State::Done));
    fixture.writer.append(&Record::observation(&board, vec![Fact::Distrusted(other_clone().id)])).unwrap();
    assert_eq!(state_of(&fixture.agreed(), "T9"), None);
}

#[test]
fn the_next_writer_replaces_a_damaged_checkpoint() {
    let fixture = Fixture::new();
    fixture.edit(StoreFile::LedgerCheckpoint, |bytes| bytes.truncate(200));
    fixture.agreed();
    fixture.new_process().append(&Record::observation(&BOARDS[0].into(), vec![moved(9, 3)])).unwrap();
    assert!(checkpoint::load::<Reading>(&fixture.writer.file(StoreFile::LedgerCheckpoint)).is_some());
}
