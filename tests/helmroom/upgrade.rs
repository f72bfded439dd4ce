//! A helmroom that is running goes on working after its program was replaced or deleted.

use std::fs;
use std::io::Write;
use std::process::Stdio;

use serde_json::json;

use crate::harness::{PROGRAM, TestProject, wait_until};

#[test]
fn a_stop_is_committed_after_the_program_was_replaced_or_deleted() {
    for is_replaced in [true, false] {
        let team = TestProject::team();
        let program = team.home.join("helmroom");
        let install = || assert!(team.command("cp", &[PROGRAM]).arg(&program).status().unwrap().success());
        install();
        let mut command = team.command(program.to_str().unwrap(), &["--as", "pm", "mcp"]);
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
        fs::remove_file(&program).unwrap();
        if is_replaced {
            install();
        }
        let client = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}});
        let messages = [
            json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": client}),
            json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
            json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": {"name": "stop", "arguments": {}}}),
        ];
        for message in messages {
            writeln!(server.stdin.as_ref().unwrap(), "{message}").unwrap();
        }
        wait_until("the stop is committed", || team.subjects()[0] == "Stop the team");
        server.wait().unwrap();
    }
}
