//! Runs behind the user's own proxy, which wants a password and leads to a server with a private certificate.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use crate::confinement::serve;
use crate::harness::{CommandResult, RunningCommand, TestProject};
use crate::processes::team_with;
use crate::running::{ScriptedTeam, WORK, role};

/// The password is `p@ss/word9`.
const LOGIN: &str = "ann:p%40ss%2Fword9";
const BASIC: &str = "YW5uOnBAc3Mvd29yZDk=";
const FETCH: &str = "curl -sSf https://model.test/page";

/// A network on the loopback. Only its proxy knows the name `model.test`.
struct Office {
    port: u16,
    /// These are the requests that the proxy has accepted.
    requests: Arc<Mutex<Vec<String>>>,
    certificate: String,
    _server: RunningCommand,
}

impl Office {
    fn start(project: &TestProject) -> Self {
        let mut home = project.beside("");
        home.root.clone_from(&project.home);
        let request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out ca.pem \
                       -subj /CN=model.test -addext subjectAltName=DNS:model.test -addext basicConstraints=CA:FALSE";
        let openssl = |line: &str| home.command("openssl", &line.split_whitespace().collect::<Vec<_>>());
        assert!(openssl(request).output().unwrap().status.success());
        home.write("page", "private page\n");
        let server =
            RunningCommand::start(openssl("s_server -accept 127.0.0.1:0 -WWW -cert ca.pem -key key.pem"));
        let mut lines = std::iter::repeat_with(|| server.next_line());
        let secure = lines.find_map(|line| Some(line.strip_prefix("ACCEPT ")?.to_owned())).unwrap();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (port, requests) = (listener.local_addr().unwrap().port(), Arc::new(Mutex::new(Vec::new())));
        let accepted = requests.clone();
        std::thread::spawn(move || {
            for client in listener.incoming().map(Result::unwrap) {
                let (secure, accepted) = (secure.clone(), accepted.clone());
                std::thread::spawn(move || answer(&client, &secure, &accepted));
            }
        });
        Self { port, requests, certificate: home.path("ca.pem").display().to_string(), _server: server }
    }

    fn address(&self, scheme: &str, login: &str) -> String {
        format!("{scheme}{login}@127.0.0.1:{}", self.port)
    }

    fn run(&self, team: &TestProject, variables: &[(&str, &str)], script: &str) -> CommandResult {
        let variables = [variables, &[("CURL_CA_BUNDLE", &self.certificate)]].concat();
        team.run_with(&variables, &["exec", "api", "--", "sh", "-c", script])
    }

    fn take_requests(&self) -> Vec<String> {
        std::mem::take(&mut self.requests.lock().unwrap())
    }
}

/// Speaks HTTP or SOCKS5, as the client does, and joins every tunnel to the server at `secure`.
fn answer(mut client: &TcpStream, secure: &str, accepted: &Mutex<Vec<String>>) -> io::Result<()> {
    let mut first = [0];
    client.peek(&mut first)?;
    if first == [5] {
        let read = |count: u8| {
            let mut bytes = vec![0; count.into()];
            Read::read_exact(&mut &*client, &mut bytes).unwrap();
            bytes
        };
        let send = |bytes: &[u8]| Write::write_all(&mut &*client, bytes);
        read(read(2)[1]);
        send(&[5, 2])?;
        if [read(read(2)[1]), read(read(1)[0])] != [&b"ann"[..], b"p@ss/word9"] {
            return send(&[1, 1]);
        }
        send(&[1, 0])?;
        let (host, port) = (String::from_utf8(read(read(5)[4])).unwrap(), read(2));
        accepted.lock().unwrap().push(format!("SOCKS {host}:{}", u16::from_be_bytes([port[0], port[1]])));
        send(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0])?;
    } else {
        let lines = BufReader::new(client).lines().map_while(Result::ok);
        let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
        if !head.contains(&format!("Proxy-Authorization: Basic {BASIC}")) {
            return client.write_all(b"HTTP/1.1 407 Who\r\nContent-Length: 0\r\n\r\n");
        }
        if head[0].contains("banned.test") {
            return client.write_all(b"HTTP/1.1 403 Banned\r\nContent-Length: 0\r\n\r\n");
        }
        accepted.lock().unwrap().push(head[0].clone());
        client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
        if !head[0].starts_with("CONNECT ") {
            return client.write_all(b"plain page\n");
        }
    }
    let server = TcpStream::connect(secure)?;
    std::thread::scope(|scope| {
        scope.spawn(|| io::copy(&mut &*client, &mut &server).and_then(|_| server.shutdown(Shutdown::Write)));
        io::copy(&mut &server, &mut &*client).and_then(|_| client.shutdown(Shutdown::Write))
    })
}

fn with_hosts(hosts: &str) -> (TestProject, Office) {
    let team = team_with(&format!("sandbox: {{engine: bwrap, network: [{hosts}]}}\n"));
    let office = Office::start(&team);
    (team, office)
}

#[test]
fn a_list_of_hosts_passes_through_the_users_proxy_and_the_run_never_sees_the_password() {
    let (team, office) = with_hosts("model.test");
    for (name, scheme, request) in [
        ("HTTPS_PROXY", "http://", "CONNECT model.test:443 HTTP/1.1"),
        ("https_proxy", "", "CONNECT model.test:443 HTTP/1.1"),
        ("all_proxy", "socks5://", "SOCKS model.test:443"),
    ] {
        let script = format!("{FETCH} && cat /proc/*/environ ~/key.pem; echo >> ~/ca.pem");
        let ran = office.run(&team, &[(name, &office.address(scheme, LOGIN))], &script);
        ran.prints("private page").omits("word9").omits("PRIVATE KEY").complains("Read-only");
        assert_eq!(office.take_requests(), [request]);
    }
    let address = office.address("http://", LOGIN);
    let variables = [("HTTP_PROXY", &*address), ("HTTPS_PROXY", &*address)];
    office.run(&team, &variables, "curl -sSf http://model.test/a?b").prints("plain page");
    office.run(&team, &variables, "curl -sSf https://other.test/").complains("not among the sandbox's hosts");
    assert_eq!(office.take_requests(), ["GET http://model.test/a?b HTTP/1.1"]);
}

#[test]
fn this_machines_own_ports_are_reached_without_the_users_proxy() {
    let near = format!("127.0.0.1:{}", serve("near"));
    let (team, office) = with_hosts(&format!("'{near}'"));
    let address = office.address("http://", LOGIN);
    office
        .run(&team, &[("ALL_PROXY", &address)], &format!("curl -sSf http://{near}/"))
        .prints("near: GET / ");
    assert_eq!(office.take_requests(), [""; 0]);
}

#[test]
fn what_the_users_proxy_refuses_is_reported_as_its_refusal() {
    let (team, office) = with_hosts("model.test, banned.test");
    let login = format!("your proxy 127.0.0.1:{} did not accept the login (407)", office.port);
    for (scheme, credentials, url, said) in [
        ("http://", "ann:wrong-word9", "https://model.test/", &*login),
        ("http://", "ann:wrong-word9", "http://model.test/", &login),
        ("socks5://", "ann:wrong-word9", "https://model.test/", &login),
        ("http://", LOGIN, "https://banned.test/", "refused a connection to banned.test:443 (403)"),
        ("https://", LOGIN, "https://model.test/", "must start with http:// or socks5://"),
    ] {
        let address = office.address(scheme, credentials);
        office
            .run(&team, &[("ALL_PROXY", &address)], &format!("curl -sSf {url}"))
            .complains(said)
            .omits("word9");
    }
    let log = team.read(".git/helmroom/helmroom.log");
    assert!(log.contains(&login) && !log.contains("word9"), "{log}");
}

#[test]
fn with_the_network_on_every_command_uses_the_proxy_and_nothing_stored_has_its_password() {
    let blurt = format!("{FETCH} -v && echo \"via $HTTPS_PROXY p@ss/word9\"");
    let script = format!("{blurt} && helmroom note T1 -m \"noted $HTTPS_PROXY\" && {WORK}");
    let settings =
        "sandbox: bwrap\nsetup: sh blurt.sh\ncheck: sh blurt.sh && false\nrecovery: {max_retries: 0}";
    let team = ScriptedTeam::of(&["T1 dev"], settings, &[role("dev", &script)]);
    team.commit_file("blurt.sh", &blurt.replace("p@ss/word9", "p@ss/word$((4+5))"), "Add a script");
    let office = Office::start(&team);
    let address = office.address("http://", LOGIN);
    let variables = [("HTTPS_PROXY", &*address), ("CURL_CA_BUNDLE", &office.certificate)];
    team.run_with(&variables, &["--as", "pm", "run", "--until-idle"]).omits("word9");
    assert!(office.take_requests().len() >= 3, "setup, the agent and check each fetch");
    assert!(team.read("TASKS.md").contains("noted [hidden]"), "{}", team.read("TASKS.md"));
    let search =
        |text| team.command("grep", &["-rlF", text, "TASKS.md", ".git/helmroom"]).output().unwrap().stdout;
    assert!(!search("via http://ann:[hidden]@").is_empty());
    for secret in ["word9", BASIC] {
        assert_eq!(String::from_utf8(search(secret)).unwrap(), "", "{secret}");
    }
    assert!(!team.git(&["log", "--format=%B"]).contains("word9"));
}

#[test]
fn the_forge_is_reached_through_the_users_proxy_and_only_with_a_trusted_certificate() {
    let team = team_with("remote: origin\n");
    let office = Office::start(&team);
    crate::forges::add_remote(&team, "git@model.test:shop/web.git");
    let issues = team.home.join("api/v1/repos/shop/web");
    std::fs::create_dir_all(&issues).unwrap();
    std::fs::write(issues.join("issues?state=open&type=issues&limit=50"), "[]").unwrap();
    for (name, scheme, request) in [
        ("https_proxy", "http://", "CONNECT model.test:443 HTTP/1.1"),
        ("ALL_PROXY", "socks5h://", "SOCKS model.test:443"),
    ] {
        let address = office.address(scheme, LOGIN);
        let variables = [
            (name, &*address),
            (crate::forges::TOKEN_VARIABLE, "a-token"),
            ("SSL_CERT_FILE", &office.certificate),
        ];
        team.run_with(&variables, &["--as", "pm", "import"]).succeeds().prints("no open issues");
        assert_eq!(office.take_requests(), [request]);
        team.run_with(&variables[..2], &["--as", "pm", "import"])
            .exits(1)
            .complains("certificate")
            .omits("word9");
        office.take_requests();
    }
}
