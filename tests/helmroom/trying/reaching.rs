//! What a try runs, and how it is reached.

use std::io::{BufRead, BufReader, Write};

use rustix::process::Signal;

use super::{SERVE, assert_nothing_is_left, commit_to_task, connect, copy_of, get, site, start};

/// Answers a request, and then echoes each line as a websocket would its frames.
const ECHO_SERVER: &str = r#"
import os, socket, socketserver, sys
class Echo(socketserver.StreamRequestHandler):
    def handle(self):
        while self.rfile.readline().strip(): pass
        self.wfile.write(b"HTTP/1.1 101 Switching Protocols\r\n")
        for line in self.rfile: self.wfile.write(line)
socketserver.ThreadingTCPServer.address_family = socket.AF_INET6 if ":" in sys.argv[1] else socket.AF_INET
socketserver.ThreadingTCPServer((sys.argv[1], int(os.environ["PORT"])), Echo).serve_forever()
"#;

#[test]
fn the_task_merged_with_the_target_is_reached_on_loopback_whatever_the_network() {
    for sandbox in ["none", "{network: on}", "{network: off}", "{network: [model.test]}"] {
        let site = site(&format!("{SERVE}setup: echo made > made.txt\nsandbox: {sandbox}\n"));
        let (running, port) = start(&site);
        assert!(get(port, "/").ends_with("new page\n"), "{sandbox}");
        assert!(get(port, "/later.txt").ends_with("from the target\n"));
        assert!(get(port, "/made.txt").ends_with("made\n"));
        let tables = ["tcp", "tcp6"]
            .map(|name| std::fs::read_to_string(format!("/proc/net/{name}")).unwrap_or_default());
        for everywhere in ["0".repeat(8), "0".repeat(32)] {
            assert!(!tables.concat().contains(&format!(": {everywhere}:{port:04X} ")));
        }
        running.signal(Signal::INT);
        running.finish().succeeds().complains("The copy of T1 is removed");
        assert_nothing_is_left(&site, port);
    }
}

#[test]
fn connections_stay_open_both_ways_to_a_server_on_either_loopback_address() {
    let has_ipv6 = std::net::TcpListener::bind(("::1", 0)).is_ok();
    for host in ["127.0.0.1"].into_iter().chain(has_ipv6.then_some("::1")) {
        let site = site(&format!("preview: [python3, echo.py, '{host}']\nsandbox: {{network: off}}\n"));
        commit_to_task(&site, "echo.py", ECHO_SERVER);
        let (_running, port) = start(&site);
        let mut clients: Vec<_> = (0..20).map(|_| BufReader::new(connect(port).unwrap())).collect();
        for (sent, wanted) in [("GET / HTTP/1.1\r\n\r\n", "101"), ("one\n", "one"), ("two\n", "two")] {
            for client in clients.iter_mut().rev() {
                let mut line = String::new();
                client.get_mut().write_all(sent.as_bytes()).unwrap();
                client.read_line(&mut line).unwrap();
                assert!(line.contains(wanted), "{host}: {line:?}");
            }
        }
    }
}

#[test]
fn a_port_that_leads_in_lets_nothing_out() {
    let outside = std::net::TcpListener::bind(("127.0.0.1", 0)).unwrap();
    let site = site("sandbox: {network: off}\n");
    let address = format!("http://{}/", outside.local_addr().unwrap());
    site.run_as("pm", &["try", "T1", "--", "curl", "--silent", "--max-time", "5", &address]).exits(7);
}

#[test]
fn nothing_that_a_try_writes_is_kept() {
    for sandbox in ["auto", "none"] {
        let site = site(&format!("sandbox: {sandbox}\n"));
        let refs = site.git(&["for-each-ref"]);
        let script = "cat index.html; echo x > data.db; git add -A; git commit -qm Data; \
                      mkdir -p locked/in; chmod 555 locked; test $PORT = $HELMROOM_PORT && exit 9";
        site.run_as("pm", &["try", "T1", "--", "sh", "-c", script]).exits(9).prints("new page");
        assert_eq!(site.git(&["for-each-ref"]), refs);
        assert_eq!(site.status(), "");
        assert!(!copy_of(&site).exists());
    }
}

#[test]
fn what_exec_leaves_in_work_that_is_handed_in_is_not_committed_as_the_agents() {
    let site = site("");
    let role = "{name: web, command: 'echo better > index.html; echo more >> notes.txt'}";
    site.edit("helmroom.yaml", "{name: web}", role);
    site.commit_all("Give web a program");
    let look = ["exec", "web", "--task", "T1", "--", "touch", "data.db", "notes.txt"];
    site.pm(&look).complains("data.db, notes.txt").complains("helmroom try T1");
    site.pm(&["reject", "T1", "-m", "Do better"]);
    site.pm(&["run", "--until-idle"]);
    assert_eq!(site.git(&["show", "--format=", "--name-only", "task/T1"]), "index.html\nnotes.txt");
    assert!(copy_of(&site).with_file_name("T1").join("data.db").exists());
}

#[test]
fn a_conflict_names_the_files() {
    let site = site(SERVE);
    site.commit_file("index.html", "another page\n", "Clash");
    site.run_as("pm", &["try", "T1"]).exits(1).complains("T1 conflicts with main in index.html");
    assert!(!copy_of(&site).exists());
}

#[test]
fn only_the_pm_tries_and_only_by_the_accepted_configuration() {
    let site = site("preview: echo accepted\n");
    site.run_as("web", &["try", "T1"]).exits(3).complains("only the PM");
    site.run(&["try", "T1"]).exits(3);
    site.run(&["exec", "web", "--", "helmroom", "try", "T1"]).exits(3);
    site.run_as("pm", &["try", "T9"]).exits(1).complains("T9");
    commit_to_task(&site, "helmroom.yaml", "preview: echo smuggled\n");
    site.run_as("pm", &["try", "T1"]).exits(1).complains("\naccepted").omits("smuggled");
    site.edit("helmroom.yaml", "accepted", "changed");
    site.run_as("pm", &["try", "T1"]).exits(3).complains("+ preview: echo changed");
}

#[test]
fn a_preview_that_exits_or_never_answers_says_so_with_its_last_output() {
    let crashing = site("preview: printf '\\033[31mno module\\033]0;title\\007\\n' >&2; exit 3\n");
    crashing
        .run_as("pm", &["try", "T1"])
        .exits(1)
        .complains("status 3 before it answered\nno module")
        .omits("\x1b");
    let silent = site("preview: echo compiling; sleep 600\ncheck_timeout: 2s\n");
    silent
        .run_as("pm", &["--json", "try", "T1"])
        .exits(1)
        .complains("gave no answer on port")
        .complains(" s\ncompiling");
    assert!(!copy_of(&silent).exists());
    site(&format!("{SERVE}setup: echo no network; false\n"))
        .run_as("pm", &["try", "T1"])
        .exits(1)
        .complains("setup failed");
}

#[test]
fn a_preview_that_ignores_its_port_gets_the_remedy() {
    let site = site("preview: helmroom serve --port 5173 >/dev/null\nsandbox: {network: off}\n");
    let running = site.spawn(&["--as", "pm", "try", "T1"]);
    let warning =
        std::iter::repeat_with(|| running.next_stderr_line()).find(|line| line.contains("ignores $PORT"));
    assert!(warning.unwrap().contains("port 5173"));
}

#[test]
fn over_ssh_the_line_that_forwards_the_port_is_given() {
    let site = site(SERVE);
    let mut command = site.command(crate::harness::PROGRAM, &["--as", "pm", "try", "T1"]);
    command.envs([("SSH_CONNECTION", "192.0.2.1 50000 192.0.2.7 2222"), ("USER", "ann")]);
    let running = crate::harness::RunningCommand::start(command);
    let first = running.next_line();
    let port = first.strip_prefix("T1 is running at http://localhost:").unwrap();
    assert!(
        running.next_line().ends_with(&format!("ssh -L {port}:localhost:{port} -N -p 2222 ann@192.0.2.7"))
    );
}
