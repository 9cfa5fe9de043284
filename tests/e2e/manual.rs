//! The commands that the manual shows, run as they stand but for addresses and tokens.

use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

use crate::support::{Ran, Service, User, binary, certificates, token};

/// These build or install, which `packaging/check.sh` and CI cover, or measure speed, which no test does.
const NOT_RUN_HERE: [&str; 10] =
    ["cargo ", "rustfmt ", "pip ", "npm ", "docker ", "sudo ", "tar ", "packaging/", "INSTA_UPDATE=", "tests/measure/"];

fn pages() -> Vec<(PathBuf, String)> {
    let files = glob::glob("docs/*.md").unwrap().flatten().chain(["README.md".into()]);
    files.map(|file| (file.clone(), fs::read_to_string(file).unwrap())).collect()
}

#[test]
#[ignore = "needs curl and jq"]
fn every_command_that_needs_no_gpu_works() {
    let user = User::with_driver("");
    let path = format!("{}:/usr/bin:/bin", binary().parent().unwrap().display());
    let user = user.with("PATH", &path).with("CUDOCTOR_LISTEN", "0");
    let [_, certificate, key] = certificates();
    user.write("cert.pem", certificate);
    user.write("key.pem", key);
    user.script("program", "echo done");
    for log in ["error.log", "train.log", "theirs.log"] {
        user.write(log, "Your kernel may have been built without NUMA support.\n");
    }
    user.write(".profile", format!("export LD_LIBRARY_PATH={}/working", crate::support::fake().display()));
    (0..2).for_each(|_| drop(user.probe()));
    let service = Service::start(&user);

    let mut count = 0;
    for (file, text) in pages() {
        let blocks = text.split("```sh\n").skip(1).map(|rest| rest.split("```").next().unwrap());
        for line in blocks.flat_map(str::lines).filter(|line| !NOT_RUN_HERE.iter().any(|start| line.starts_with(start)))
        {
            let line = line.split(" #").next().unwrap().trim();
            count += 1;
            if let Some(options) = line.strip_prefix("cudoctor serve") {
                let options = options.replace(":7373", ":0");
                Service::start_with(&user, &options.split_whitespace().collect::<Vec<_>>());
                continue;
            }
            let line = (line.replace("localhost:7373", &service.url).replace("curl ", "curl --fail --silent "))
                .replace("https://viewer.example:7373", &format!("{} --once", service.url))
                .replace("cudoctor_…", &token(&user, "enrol"));
            let ran = Ran::from(user.shell_or_program(Path::new("bash")).args(["-c", &line]).output().unwrap());
            assert_eq!(ran.status, Some(0), "{}: {line}: {ran:?}", file.display());
        }
    }
    assert!(count > 20, "only {count} commands were found");
}

#[test]
fn every_link_leads_to_a_page_and_a_heading() {
    let link = Regex::new(r"\]\(([\w./-]*)(?:#([\w-]+))?\)").unwrap();
    let anchor = |heading: &str| heading.trim().to_lowercase().replace(' ', "-").replace(['?', ',', '\'', '`'], "");
    for (file, text) in pages() {
        for found in link.captures_iter(&text) {
            let target = if found[1].is_empty() { file.clone() } else { file.with_file_name(&found[1]) };
            let page = fs::read(&target).unwrap_or_else(|_| panic!("{}: {}", file.display(), &found[0]));
            let page = String::from_utf8_lossy(&page);
            let mut headings =
                page.lines().filter(|line| line.starts_with('#')).map(|line| anchor(line.trim_start_matches('#')));
            assert!(
                found.get(2).is_none_or(|wanted| headings.any(|it| it == wanted.as_str())),
                "{}: {}",
                file.display(),
                &found[0]
            );
        }
    }
}
