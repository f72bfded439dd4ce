//! However a reading comes about, it must equal a reading of every line.

use std::fs;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;
use crate::board::Renumbering;
use crate::store::{Store, StoreFolder};

const TASKS: usize = 5;

fn task(number: usize) -> TaskId {
    format!("T{}", number % TASKS).into()
}

fn run(id: usize, any: usize) -> Run {
    Run { id: RunId(id.to_string()), task: Some(task(any)), session: Some("s".into()), ..Run::default() }
}

fn edit(file: &std::path::Path, edit: impl FnOnce(&mut Vec<u8>)) {
    let mut bytes = fs::read(file).unwrap();
    edit(&mut bytes);
    fs::write(file, bytes).unwrap();
}

proptest! {
    #![proptest_config(Config { cases: 8, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_reading_through_a_checkpoint_equals_a_reading_of_everything(
        steps in prop::collection::vec((0..12_u8, 0..100_000_usize), 20)
    ) {
        let folder = tempfile::tempdir().unwrap();
        let new_process = || Store::at(folder.path().join("helmroom")).journal();
        let writer = new_process();
        writer.store.create(StoreFolder::Journal).unwrap();
        for id in 0..checkpoint::INTERVAL {
            writer.append(&run(id, id)).unwrap();
        }
        assert!(new_process().through_checkpoint(&task(0)).is_some());
        for (id, (kind, any)) in (checkpoint::INTERVAL..).zip(steps) {
            let spoil = |bytes: &mut Vec<u8>| {
                let at = any % bytes.len();
                bytes[at] = b'0';
            };
            match kind {
                0 => writer.excuse_as_same_failure([RunId((any % id).to_string())].into_iter()).unwrap(),
                1 => writer.renumber(&Renumbering(vec![(task(any), task(any + 1))])).unwrap(),
                2 => edit(&writer.index(), |bytes| bytes.truncate(bytes.len() - any % 500)),
                3 => edit(&writer.index(), |bytes| bytes.extend(b"more")),
                4 => edit(&writer.index(), spoil),
                5 => edit(&writer.store.file(StoreFile::JournalCheckpoint), spoil),
                6 | 7 => new_process().append(&run(id, any)).unwrap(),
                _ => writer.append(&run(id, any)).unwrap(),
            }
            let (bytes, amendments) = (fs::read(writer.index()).unwrap(), writer.amendments());
            let whole: Vec<Run> = lines(&bytes).filter_map(|line| amendments.run_in(line)).collect();
            assert_eq!(writer.ended_runs()[..], whole);
            let own: Vec<Run> = whole.into_iter().filter(|run| run.task == Some(task(any))).collect();
            assert_eq!(writer.ended_runs_of(&task(any)), own);
            assert_eq!(new_process().ended_runs_of(&task(any)), own);
        }
    }
}
