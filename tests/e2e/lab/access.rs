//! Tokens, sign-in, TLS and limits.

use std::fs;
use std::io::Write;
use std::net::TcpStream;

use regex::Regex;

use super::Scripted;
use crate::support::{Service, User, Viewer, assert_has, certificates, token};

const FORM: (&str, &str) = ("content-type", "application/x-www-form-urlencoded");

fn every_path(viewer: &Viewer) -> Vec<String> {
    let route = Regex::new(r#"\.route\(\s*"([^"]+)""#).unwrap();
    let pages = route.captures_iter(include_str!("../../../src/web/router.rs")).map(|found| found[1].to_owned());
    let document = viewer.send("GET", "/api/openapi.json", "").json();
    let paths = pages.chain(document["paths"].as_object().unwrap().keys().cloned());
    paths.map(|path| path.replace(['{', '}'], "")).chain(["/nowhere".to_owned()]).collect()
}

#[test]
fn every_route_refuses_no_token_and_each_wrong_kind() {
    let viewer = Viewer::start();
    let [read, enrol, revoked] = ["read", "enrol", "admin"].map(|role| token(&viewer.user, role));
    let listed = viewer.user.run(&["token", "list"]).stdout;
    assert_eq!(viewer.user.run(&["token", "revoke", &listed.lines().last().unwrap()[..12]]).status, Some(0));
    let host = Scripted::join(&viewer, "box").token;
    let mut paths = every_path(&viewer);
    // This one ends the host's token.
    paths.sort_by_key(|path| path == "/api/agent/leave");
    assert!(paths.len() > 45 && paths.contains(&"/import".to_owned()) && paths.contains(&"/metrics".to_owned()));

    for path in paths.iter().filter(|path| !["/healthz", "/sign-in", "/static/name"].contains(&path.as_str())) {
        for method in ["GET", "PUT", "PATCH", "DELETE", "POST"] {
            let only_looks =
                method == "GET" && !["/api/probe", "/machine", "/explain/id", "/invite/id"].contains(&path.as_str());
            let right = match path.strip_prefix("/api/agent/") {
                Some("join") => vec![&enrol],
                Some(_) => vec![&host],
                None if only_looks || path == "/sign-out" => vec![&viewer.admin, &read],
                None => vec![&viewer.admin],
            };
            let status = |token: &str| viewer.service.send_with_token(method, path, token, "").status;
            let without = viewer.service.send(method, path, &[("x-forwarded-for", "127.0.0.1")], "").status;
            assert_eq!([without, status(""), status("cudoctor_guess"), status(&revoked)], [401; 4], "{method} {path}");
            for token in [&viewer.admin, &read, &enrol, &host] {
                let status = status(token);
                assert!(status != 401 && (status == 403) != right.contains(&token), "{method} {path}: {status}");
            }
        }
    }
    for path in ["/healthz", "/sign-in", "/static/style.css"] {
        assert_eq!(viewer.service.get(path).status, 200);
    }
    for file in fs::read_dir(viewer.user.path(".local/share/cudoctor")).unwrap() {
        let stored = String::from_utf8_lossy(&fs::read(file.unwrap().path()).unwrap()).into_owned();
        assert!(
            [&viewer.admin, &read, &enrol, &host]
                .iter()
                .all(|token| !stored.contains(*token) && !listed.contains(*token))
        );
    }
}

#[test]
fn the_settings_decide_who_needs_a_token_and_agents_always_do() {
    let user = User::with_driver("");
    for options in [["--listen", "0.0.0.0:0", "--all"], ["--listen=0", "--public-url", "https://lab.example"]] {
        assert_has(&Service::start_with(&user, &options).get("/api/runs").problem(401), "needs a token");
    }
    assert_eq!(Service::start(&user).post("/api/agent/runs", "{}").status, 401);
}

#[test]
fn a_person_signs_in_behind_a_proxy_and_no_other_site_can_act_for_them() {
    let user = User::with_driver("");
    let service = Service::start_with(&user, &["--listen=0", "--public-url", "https://lab.example"]);
    let page = service.send("GET", "/runs?kind=deep", &[("accept", "text/html")], "");
    assert_has(&page.text, r#"name="next" value="/runs?kind=deep""#);
    let sign_in = |token: &str, origin| {
        service.send("POST", "/sign-in", &[FORM, ("origin", origin)], format!("token=+{token}&next=/runs"))
    };
    let admin = token(&user, "admin");
    assert_eq!(sign_in(&admin, "https://evil.example").status, 403);
    assert_eq!(sign_in(&token(&user, "enrol"), "https://lab.example").status, 403);

    let signed_in = sign_in(&admin, "https://lab.example");
    let (cookie, attributes) = signed_in.header("set-cookie").split_once("; ").unwrap();
    assert!(attributes.starts_with("HttpOnly; SameSite=Strict; Secure") && !cookie.contains(&admin), "{attributes}");
    let from = |origin, method, path: &str| service.send(method, path, &[("cookie", cookie), ("origin", origin)], "");
    assert_has(
        &from("https://lab.example", "GET", from("https://lab.example", "POST", "/invite").header("location")).text,
        "cudoctor agent --viewer https://lab.example --token",
    );
    for (method, path) in [("POST", "/invite"), ("GET", "/api/probe"), ("POST", "/sign-out")] {
        assert_has(&from("https://evil.example", method, path).problem(403), "another web site");
    }
    assert_eq!(["/sign-out", "/invite"].map(|path| from("https://lab.example", "POST", path).status), [303, 401]);

    let statuses: Vec<_> = (0..10).map(|_| sign_in("guess", "https://lab.example").status).collect();
    assert_eq!((statuses[8], statuses[9], sign_in(&admin, "https://lab.example").status), (401, 429, 429));
}

#[test]
fn an_agent_trusts_the_labs_own_authority_only_when_told_to() {
    let (viewer, host) = (User::with_driver(""), User::with_driver(""));
    let as_notepad_saves = |pem: String| format!("\u{feff}{}", pem.replace('\n', "\r\n"));
    let [authority, certificate, key] = certificates().map(as_notepad_saves);
    viewer.write("cert.pem", certificate);
    viewer.write("key.pem", key);
    host.write("ca.pem", authority);

    assert_has(
        &viewer.run(&["serve", "--tls-cert", "key.pem", "--tls-key", "cert.pem"]).stderr,
        "key.pem has no certificate",
    );
    let service = Service::start_with(
        &viewer,
        &["--listen=0", "--require-auth", "--tls-cert", "cert.pem", "--tls-key", "key.pem"],
    );
    let once = ["agent", "--once", "--own-environment", "--viewer", &service.url, "--token", &token(&viewer, "enrol")];
    assert_has(&host.run(&once).stderr, "with --ca");
    assert_has(
        &host.run(&once.map(|word| word.replace("https:", "http:")).each_ref().map(String::as_str)).stderr,
        "try https://",
    );
    assert_eq!(host.run(&[&once[..], &["--ca", "ca.pem"]].concat()).status, Some(0));
    assert_has(&viewer.run(&["show"]).stdout, "CUDA works");

    let trusting = ureq::tls::TlsConfig::builder().disable_verification(true).build();
    let client = ureq::Agent::config_builder().tls_config(trusting).proxy(None).build().new_agent();
    let invite = client.post(format!("{}/api/invitations", service.url));
    let mut answer =
        invite.header("authorization", format!("Bearer {}", token(&viewer, "admin"))).send_empty().unwrap();
    let invitation: serde_json::Value = answer.body_mut().read_json().unwrap();
    let pasted: Vec<_> = invitation["command"].as_str().unwrap().split(' ').skip(1).chain(["--once"]).collect();
    assert_eq!(host.run(&pasted).status, Some(0));
}

#[test]
fn clients_that_never_finish_their_request_are_dropped_while_others_are_served() {
    let viewer = Viewer::start();
    let unfinished = [
        "GET /healthz HTTP/1.1\r\nHost: lab",
        &format!("POST /sign-in HTTP/1.1\r\n{}: {}\r\nContent-Length: 99\r\n\r\nto", FORM.0, FORM.1),
    ];
    let connections = unfinished.map(|start| {
        let mut connection = TcpStream::connect(viewer.service.url.trim_start_matches("http://")).unwrap();
        connection.set_read_timeout(Some(std::time::Duration::from_secs(120))).unwrap();
        connection.write_all(start.as_bytes()).unwrap();
        connection
    });
    assert_eq!(viewer.service.get("/healthz").status, 200);
    let answers = connections.map(|connection| std::io::read_to_string(connection).expect("the service closes it"));
    assert_has(&answers[1], "408 Request Timeout");
}
