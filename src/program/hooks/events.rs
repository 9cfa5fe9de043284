//! Reads what `watch.c` wrote: fields that each start with a letter and end with a NUL.

use std::collections::HashMap;
use std::path::PathBuf;

use super::Sightings;
use crate::child::Environment;
use crate::facts::lookup::file_name;
use crate::program::Process;

const MOST_SCRIPTS: usize = 200;

/// The loader reads these once, so what a script makes of them later has no effect on its own process.
const READ_AT_START: [&str; 2] = ["LD_LIBRARY_PATH", "LD_PRELOAD"];

#[derive(Default)]
struct Record {
    pid: String,
    event: String,
    process: Process,
    /// Whether it lists the process's variables.
    has_variables: bool,
}

pub fn read(bytes: &[u8]) -> Sightings {
    let mut sightings = Sightings::default();
    let mut all: Vec<Process> = Vec::new();
    let mut living: HashMap<String, usize> = HashMap::new();
    for record in records(bytes) {
        sightings.saw_the_program |= record.event == "start";
        match living.get(&record.pid) {
            Some(&index) if record.event != "start" => absorb(&mut all[index], record),
            // A forked child has no start of its own. It counts once it names itself, in cuInit.
            _ if record.process.arguments.is_empty() => {}
            _ => {
                living.insert(record.pid.clone(), all.len());
                all.push(Process { called_init: record.event == "init", ..record.process });
            }
        }
    }
    for script in all.iter().flat_map(Process::scripts) {
        if sightings.scripts.len() == MOST_SCRIPTS {
            break;
        }
        if !sightings.scripts.contains(&script) {
            sightings.scripts.push(script);
        }
    }
    all.retain(|process| process.called_init || !process.libraries.is_empty());
    Sightings { processes: all, ..sightings }
}

fn absorb(process: &mut Process, record: Record) {
    let seen = record.process;
    process.libraries.extend(seen.libraries);
    process.asked_for_driver |= seen.asked_for_driver;
    process.is_on_gpu |= seen.is_on_gpu;
    if record.has_variables && !process.called_init {
        let at_start = std::mem::replace(&mut process.environment, seen.environment);
        process.environment.folder.clone_from(&at_start.folder);
        process.environment.address_space_limit = at_start.address_space_limit;
        for name in READ_AT_START {
            match at_start.get(name) {
                Some(value) => process.environment.set(name, value),
                None => process.environment.unset(name),
            }
        }
    }
    process.called_init |= seen.called_init || record.event == "init";
}

fn records(bytes: &[u8]) -> Vec<Record> {
    let mut records: Vec<Record> = Vec::new();
    for field in bytes.split(|&byte| byte == 0) {
        let Some((&tag, value)) = field.split_first() else { continue };
        let value = String::from_utf8_lossy(value).into_owned();
        if tag == b'P' {
            records.push(Record { pid: value, ..Record::default() });
        } else if let Some(record) = records.last_mut() {
            record.take(tag, value);
        }
    }
    records
}

impl Record {
    fn take(&mut self, tag: u8, value: String) {
        let process = &mut self.process;
        match tag {
            b'E' => self.event = value,
            b'x' => process.file = value.into(),
            b'c' => process.environment.folder = Some(PathBuf::from(value)),
            b'm' => process.environment.address_space_limit = value.parse().ok().filter(|bytes| *bytes != u64::MAX),
            b'a' => process.arguments.push(value),
            b'l' if !value.is_empty() => process.libraries.push(value),
            b'w' => process.asked_for_driver |= file_name(&value).starts_with("libcuda.so"),
            b't' => process.note_thread(&value),
            b'v' => {
                self.has_variables = true;
                set(&mut process.environment, &value);
            }
            _ => {}
        }
    }
}

fn set(environment: &mut Environment, assignment: &str) {
    if let Some((name, value)) = assignment.split_once('=').filter(|(name, _)| !name.is_empty()) {
        environment.set(name, value);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::mangling::assert_sturdy_on_bytes;

    fn sample() -> Vec<u8> {
        "P7|Estart|x/bin/sh|ash|P7|Estart|x/bin/python|apython|vLD_LIBRARY_PATH=/a|\
         P7|Esearch|l/lib/libc.so.6|wlibcuda.so.1|vA=1|P7|Einit|apython|vA=2|vLD_LIBRARY_PATH=/b|P7|Eexit|vA=3|tcuda-EvtHandlr|"
            .replace('|', "\0")
            .into_bytes()
    }

    #[test]
    fn a_process_has_the_variables_that_cuda_and_the_loader_saw() {
        let [process] = &read(&sample()).processes[..] else { panic!("only Python is of interest") };
        let value = |name| process.environment.get(name).unwrap();
        assert_eq!((value("A"), value("LD_LIBRARY_PATH")), ("2".into(), "/a".into()));
        assert!(process.asked_for_driver && process.called_init && process.is_on_gpu);
    }

    #[test]
    fn damaged_input_is_survived() {
        assert_sturdy_on_bytes(&sample(), |bytes| read(bytes).processes.len());
    }
}
