//! Runs the PM's commands, and now and then kills one part-way: at a system call that changes a file, or by
//! its process ID as one of its git commands ends. Both moments follow from the seed, and not from a clock.

use super::promises::{self, Effect};
use super::world::World;
use crate::harness::{CommandResult, PROGRAM, write_program};

/// This `git` kills its parent after the chosen call, if that parent is the helmroom that the test started.
const GIT: &str = r#"#!/bin/sh
PATH=${PATH#*:}
folder=${0%/*}
read -r victim nth < "$folder/victim"
echo >> "$folder/calls"
[ "$PPID" = "$victim" ] && [ "$(wc -l < "$folder/calls")" -ge "$nth" ] || exec git "$@"
git "$@"
kill -KILL "$victim"
"#;

/// Runs a command of the PM's. If it is killed, the PM runs it again, and that result is returned.
pub fn run_to_the_end(world: &mut World, arguments: &[&str], effect: &Effect) -> CommandResult {
    run_once(world, arguments, effect).unwrap_or_else(|| {
        let ran = world.helmroom("pm", arguments);
        world.helmroom("pm", &["commit"]).succeeds();
        ran
    })
}

/// Runs a command of the PM's, and returns `None` if it was killed.
pub fn run_once(world: &mut World, arguments: &[&str], effect: &Effect) -> Option<CommandResult> {
    if !world.random.one_in(5) {
        return Some(world.helmroom("pm", arguments));
    }
    let command = [&[PROGRAM, "--as", "pm"], arguments].concat();
    let is_long = matches!(effect, Effect::Lands(_) | Effect::RollsBack(_));
    let (moment, ran) = if is_long && world.random.one_in(2) {
        kill_after_git(world, &command)
    } else {
        kill_at_syscall(world, &command, if is_long { 8 } else { 3 })
    };
    world.record(&format!("helmroom --as pm {}, to be killed {moment}", arguments.join(" ")), &ran);
    if ran.code.is_some() {
        assert!(matches!(ran.code, Some(0 | 1 | 3 | 4)), "helmroom crashed or was misused: {ran:?}");
        world.kill_outcome = Some("the command ended first");
        return Some(ran);
    }
    world.kill_outcome = Some("killed");
    promises::check_after_kill(world, effect);
    None
}

pub fn was_killed(world: &World) -> bool {
    world.kill_outcome == Some("killed")
}

fn kill_at_syscall(world: &mut World, command: &[&str], most: usize) -> (String, CommandResult) {
    let call = world.random.pick(&["/^rename", "/^unlink", "/^link", "fdatasync"]).unwrap();
    let injection = format!("inject={call}:signal=KILL:when={}", 1 + world.random.below(most));
    let traced = [&["-o", "/dev/null", "-e", &injection], command].concat();
    let ran = world.checkout.command("strace", &traced).output().expect("strace is installed").into();
    (format!("by strace -e {injection}"), ran)
}

fn kill_after_git(world: &mut World, command: &[&str]) -> (String, CommandResult) {
    let (bin, nth) = (world.checkout.beside("bin"), 1 + world.random.below(40));
    write_program(&bin.path("git"), GIT);
    bin.write("calls", "");
    let script = format!("echo $$ {nth} > \"$0/victim\"; PATH=$0:$PATH; exec \"$@\"");
    let arguments = [&["-c", &script, bin.root.to_str().unwrap()], command].concat();
    (format!("after git call {nth}"), world.checkout.command("sh", &arguments).output().unwrap().into())
}
