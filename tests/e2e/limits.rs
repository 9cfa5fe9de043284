//! Large bodies share a fixed amount of memory, and a host uploads only so much.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;

use crate::support::{Agent, Service, User, Viewer, assert_has, eventually};

const LOG: &str = "/api/explain?platform=linux";

/// Announces a body and sends none of it. The status is 100 if the service wants it.
fn announce(service: &Service, path: &str, length: usize, token: &str) -> (u16, TcpStream) {
    let mut connection = TcpStream::connect(service.url.trim_start_matches("http://")).unwrap();
    let head = format!(
        "POST {path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {token}\r\nExpect: 100-continue\r\n\
         Content-Length: {length}\r\n\r\n"
    );
    connection.write_all(head.as_bytes()).unwrap();
    (status_on(&connection), connection)
}

fn status_on(connection: &TcpStream) -> u16 {
    BufReader::new(connection).lines().next().unwrap().unwrap().split(' ').nth(1).unwrap().parse().unwrap()
}

fn own_token(host: &User) -> String {
    host.database().query_one("SELECT token FROM viewers", [], |row| row.get(0)).unwrap()
}

#[test]
fn of_24_logs_of_63_mb_at_once_two_are_read_and_the_rest_refused_unread() {
    let user = User::with_driver("");
    let service = Service::start(&user);
    let paths = [LOG, "/explain"].into_iter().cycle().take(24);
    let (statuses, connections): (Vec<_>, Vec<_>) = paths.map(|path| announce(&service, path, 63_000_000, "")).unzip();
    assert_eq!(statuses, [&[100; 2][..], &[429; 22]].concat());

    // This client sends it all before it reads, and must still get the reason.
    let refused = service.post(LOG, vec![b'x'; 63_000_000]);
    assert_has(&refused.problem(429), "160 MiB of logs");
    assert_eq!(refused.header("retry-after"), "2");
    assert_eq!(service.post(LOG, "CUDA error: out of memory").status, 200);

    let mut unannounced = TcpStream::connect(service.url.trim_start_matches("http://")).unwrap();
    let head = format!("POST {LOG} HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\r\n3000000\r\n");
    unannounced.write_all(&[head.as_bytes(), &vec![b'x'; 0x300_0000]].concat()).unwrap();
    assert_eq!(status_on(&unannounced), 429);

    drop(connections);
    eventually(|| (announce(&service, LOG, 63_000_000, "").0 == 100).then_some(()));
    assert_eq!(announce(&service, LOG, 65 << 20, "").0, 413);
}

#[test]
fn reports_have_a_room_of_their_own() {
    let user = User::with_driver("");
    let service = Service::start(&user);
    let paths = ["/api/runs", "/import"].into_iter().cycle().take(34);
    let (statuses, _open): (Vec<_>, Vec<_>) = paths.map(|path| announce(&service, path, 2 << 20, "")).unzip();
    assert_eq!(statuses, [&[100; 32][..], &[429; 2]].concat());
    assert_eq!(service.post(LOG, "CUDA error: out of memory").status, 200);
    assert_eq!(service.get("/api/runs").status, 200);
}

#[test]
fn a_host_that_is_refused_keeps_its_runs_takes_requests_and_delivers_later() {
    let (viewer, host) = (Viewer::start(), User::with_driver(""));
    viewer.report_once(&host);
    let uploads = [(); 3].map(|()| announce(&viewer.service, "/api/agent/runs", 1000, &own_token(&host)));
    assert_eq!(uploads.each_ref().map(|(status, _)| *status), [100, 100, 429]);

    let ran = host.run(&viewer.agent(&["--once"]));
    assert_eq!(ran.status, Some(2));
    assert_has(&ran.stderr, "2 runs at a time");
    let agent = Agent::start(&host, &viewer.agent(&[]));
    eventually(|| Agent::log(&host).contains("Runs wait on this host").then_some(()));
    assert_eq!(viewer.ask("/api/hosts/all/probe")[0]["state"], "done");
    assert_eq!(viewer.list("/api/runs", "runs").len(), 1);

    drop((agent, uploads));
    viewer.report_once(&host);
    assert_eq!(viewer.list("/api/runs", "runs").len(), 5);
}

#[test]
fn a_host_uploads_256_mib_a_day_and_takes_nothing_from_another() {
    let viewer = Viewer::start();
    let hosts = [User::with_driver(""), User::with_driver("")];
    viewer.report_once(&hosts[0]);
    let (token, junk) = (own_token(&hosts[0]), "x".repeat(2 << 20));
    let upload = || viewer.service.send_with_token("POST", "/api/agent/runs", &token, &junk);
    let taken = (0..200).take_while(|_| upload().status == 400).count();
    // A little has come back meanwhile, which may let one more through.
    assert!((128..=129).contains(&taken), "{taken}");
    assert_has(&upload().problem(429), "256 MiB a day");
    viewer.report_once(&hosts[1]);
}
