//! However the control room ends, the terminal is restored and nothing is left behind.

use std::io::Read;

use portable_pty::{CommandBuilder, PtySize, native_pty_system};
use rustix::process::Signal;

use super::ControlRoom;
use crate::harness::{PROGRAM, TestProject, wait_until};
use crate::hooks::{HELD_HOOK, assert_commit_outlasts};

#[test]
fn quitting_and_signals_restore_the_terminal() {
    let team = TestProject::team();
    for signal in [None, Some(Signal::TERM), Some(Signal::INT), Some(Signal::HUP)] {
        let mut room = ControlRoom::open(&team);
        assert!(room.screen().alternate_screen() && room.screen().bracketed_paste());
        match signal {
            Some(signal) => room.signal(signal),
            None => _ = room.press("q"),
        }
        assert_eq!(room.exit_code(), 0);
        room.until("a plain terminal", |_| {
            let screen = room.screen();
            let has_mouse = screen.mouse_protocol_mode() != vt100::MouseProtocolMode::None;
            !(screen.alternate_screen() || screen.bracketed_paste() || screen.hide_cursor() || has_mouse)
        });
    }
    assert_eq!((team.status(), team.subjects().len()), (String::new(), 1));
}

#[test]
fn a_decision_made_just_before_quitting_is_committed() {
    let team = TestProject::team();
    assert_eq!(ControlRoom::open(&team).press("aq").exit_code(), 0);
    super::wait_for_commit(&team, "Approve T102");
}

#[test]
fn it_exits_when_its_terminal_closes_even_without_a_signal() {
    let team = TestProject::team();
    let pair = native_pty_system().openpty(PtySize::default()).unwrap();
    let mut command = CommandBuilder::new(PROGRAM);
    command.cwd(&team.root);
    command.env_clear();
    command.set_controlling_tty(false);
    for (name, value) in team.environment() {
        command.env(name, value);
    }
    let mut child = pair.slave.spawn_command(command).unwrap();
    pair.master.try_clone_reader().unwrap().read_exact(&mut [0; 200]).unwrap();
    drop(pair);
    wait_until("the control room ends", || child.try_wait().unwrap().is_some());
}

#[test]
fn a_commit_whose_hook_is_running_outlasts_the_control_room() {
    for signal in [None, Some(Signal::HUP), Some(Signal::KILL)] {
        let team = TestProject::team();
        team.hook("pre-commit", HELD_HOOK);
        let mut room = ControlRoom::open(&team);
        room.press("a");
        assert_commit_outlasts(&team, || {
            match signal {
                Some(signal) => room.signal(signal),
                None => _ = room.press("q"),
            }
            room.exit_code();
        });
    }
}
