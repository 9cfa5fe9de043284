//! What a program needs from the loader, and which GPUs its built-in code can run on.

use std::fmt;
use std::fs::File;
use std::ops::Range;
use std::path::Path;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use object::read::{ReadCache, ReadRef};
use object::{Object, ObjectSection};

use crate::child::{self, Environment};
use crate::facts::files;
use crate::facts::lookup::{Kind, Wanted, unloadable_dlls};

/// A DLL is missing, lacks a function, or is for another processor.
const REFUSALS_OF_WINDOWS_LOADER: [u32; 3] = [0xC000_0135, 0xC000_0139, 0xC000_007B];
const FATBIN_MAGIC: u64 = 0xBA55_ED50;
const HEADER_BYTES: u64 = 48;
const PTX: u64 = 1;
const CUBIN: u64 = 2;
const ARCHITECTURE_SPECIFIC: u64 = 1 << 20;
const FAMILY_SPECIFIC: u64 = 1 << 21;

#[derive(Clone, Debug, Default)]
pub struct GpuCode {
    /// The name of the file, if that is a library.
    pub library: Option<String>,
    /// The Python package that the file is part of.
    pub package: Option<String>,
    pub images: Vec<Image>,
}

impl GpuCode {
    pub fn runs_on(&self, gpu: u32) -> bool {
        self.images.iter().any(|image| image.runs_on(gpu))
    }

    /// The major version of the toolkit that built it. PTX is numbered four below its toolkit.
    pub fn cuda_major(&self) -> Option<u64> {
        self.images.iter().filter_map(|image| image.ptx_version).map(|(major, _)| u64::from(major) + 4).min()
    }
}

/// One piece of GPU code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Image {
    /// As in `sm_89`.
    pub architecture: u32,
    /// `a` or `f`.
    pub suffix: Option<char>,
    /// None for machine code.
    pub ptx_version: Option<(u32, u32)>,
}

impl Image {
    pub fn runs_on(self, gpu: u32) -> bool {
        match (self.suffix, self.ptx_version) {
            (Some('a'), _) => gpu == self.architecture,
            (None, Some(_)) => gpu >= self.architecture,
            _ => gpu >= self.architecture && gpu / 10 == self.architecture / 10,
        }
    }
}

impl fmt::Display for Image {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let target = format!("{}{}", self.architecture, self.suffix.map(String::from).unwrap_or_default());
        match self.ptx_version {
            Some((major, minor)) => write!(f, "compute_{target} (PTX {major}.{minor})"),
            None => write!(f, "sm_{target}"),
        }
    }
}

/// Only headers are read, since a framework's library has a gigabyte of code. A script has none.
pub fn gpu_code(file: &Path) -> GpuCode {
    let images = File::open(file).ok().map(ReadCache::new).and_then(|cache| {
        let program = object::File::parse(&cache).ok()?;
        // A Windows program has eight letters for a section's name.
        let (start, size) =
            [".nv_fatbin", ".nv_fatb"].iter().find_map(|name| program.section_by_name(name)?.file_range())?;
        Some(images(&cache, start..start.checked_add(size)?))
    });
    let name = file.file_name().map(|name| name.to_string_lossy().into_owned());
    let mut folders = file.iter().map(files::show).skip_while(|folder| !folder.ends_with("-packages"));
    let package = folders.nth(1).and_then(|name| name.split('.').next().map(str::to_owned));
    GpuCode {
        package,
        library: name.filter(|name| [".so", ".dll", ".pyd"].iter().any(|end| name.contains(end))),
        images: images.unwrap_or_default(),
    }
}

/// The program's own loader knows every rule that applies, such as RUNPATH and its libraries' needs.
pub fn unresolved_libraries(file: &Path, status: ExitStatus, environment: &Environment) -> Vec<Wanted> {
    if cfg!(windows) {
        let was_refused = status.code().is_some_and(|code| REFUSALS_OF_WINDOWS_LOADER.contains(&code.cast_unsigned()));
        return if was_refused { unloadable_dlls(file, environment) } else { Vec::new() };
    }
    let mut ldd = child::command("/usr/bin/ldd", environment);
    let listing = child::output(ldd.arg("--").arg(file).env("LC_ALL", "C"), Instant::now() + Duration::from_secs(3));
    let listing = listing.map(|output| output.text()).unwrap_or_default();
    let wanted = |name: &str| Wanted { kind: Kind::Library, name: name.to_owned(), asked_by: Some(files::show(file)) };
    listing.lines().filter_map(|line| line.trim().strip_suffix(" => not found")).map(wanted).collect()
}

/// The section is a row of containers, each a row of entries, each a header and its code.
fn images<'a>(file: impl ReadRef<'a>, section: Range<u64>) -> Vec<Image> {
    let header_at =
        |at: u64| file.read_bytes_at(at, HEADER_BYTES.min(section.end.saturating_sub(at))).unwrap_or_default();
    let mut images = Vec::new();
    let mut at = section.start;
    while at < section.end {
        let container = header_at(at);
        if number(container, 0, 8) == Some(0) {
            // Padding between containers.
            at += 8;
            continue;
        }
        let entries = content(container, at, number(container, 6, 2), section.end);
        let (Some(FATBIN_MAGIC), Some(entries)) = (number(container, 0, 4), entries) else { break };
        at = entries.start;
        while let Some(code) = content(header_at(at), at, number(header_at(at), 4, 4), entries.end) {
            images.extend(image(header_at(at)));
            at = code.end;
        }
        at = entries.end;
    }
    images.sort();
    images.dedup();
    images
}

/// Where the content of the record at `at` is, if that ends by `limit`. Both kinds of header have its size at byte 8.
fn content(header: &[u8], at: u64, header_size: Option<u64>, limit: u64) -> Option<Range<u64>> {
    let start = at + header_size.filter(|&size| size >= 16)?;
    let end = start.checked_add(number(header, 8, 8)?)?;
    (end <= limit).then_some(start..end)
}

fn image(header: &[u8]) -> Option<Image> {
    let (kind, flags) = (number(header, 0, 2).filter(|kind| [PTX, CUBIN].contains(kind))?, number(header, 40, 8)?);
    let suffix = [(ARCHITECTURE_SPECIFIC, 'a'), (FAMILY_SPECIFIC, 'f')].into_iter().find(|(flag, _)| flags & flag != 0);
    Some(Image {
        architecture: number(header, 28, 4)? as u32,
        suffix: suffix.map(|(_, letter)| letter),
        ptx_version: (kind == PTX).then_some((number(header, 26, 2)? as u32, number(header, 24, 2)? as u32)),
    })
}

fn number(bytes: &[u8], at: usize, size: usize) -> Option<u64> {
    Some(bytes.get(at..at + size)?.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::damage::assert_sturdy_on_bytes;

    fn container(entries: &[(u8, u8, u8)]) -> Vec<u8> {
        let mut bytes = vec![0x50, 0xED, 0x55, 0xBA, 1, 0, 16, 0, 72 * entries.len() as u8, 0, 0, 0, 0, 0, 0, 0];
        for &(kind, architecture, flags) in entries {
            let mut entry = [0; 72];
            (entry[0], entry[4], entry[8], entry[24], entry[26], entry[28], entry[42]) =
                (kind, 64, 8, 4, 8, architecture, flags);
            bytes.extend(entry);
        }
        bytes
    }

    #[test]
    fn every_container_is_read_and_a_cut_one_ends_the_reading() {
        let section = [container(&[(2, 86, 0), (1, 86, 0)]), vec![0; 8], container(&[(2, 90, 0x10)])].concat();
        let names =
            |bytes: &[u8]| images(bytes, 0..bytes.len() as u64).iter().map(Image::to_string).collect::<Vec<_>>();
        assert_eq!(names(&section), ["sm_86", "compute_86 (PTX 8.4)", "sm_90a"]);
        assert!((0..section.len()).all(|length| names(&section[..length]).len() <= 2));
    }

    #[test]
    fn machine_code_stays_in_its_generation_and_ptx_goes_forward() {
        let on = |architecture, suffix, ptx_version| {
            [80, 86, 89, 90].map(|gpu| Image { architecture, suffix, ptx_version }.runs_on(gpu))
        };
        assert_eq!(on(86, None, None), [false, true, true, false]);
        assert_eq!(on(86, None, Some((8, 4))), [false, true, true, true]);
        assert_eq!(on(86, Some('a'), Some((8, 4))), [false, true, false, false]);
    }

    #[test]
    fn damaged_input_is_survived() {
        assert_sturdy_on_bytes(
            &[container(&[(2, 86, 0), (1, 86, 0)]), container(&[(2, 90, 0x10)])].concat(),
            |bytes| images(bytes, 0..bytes.len() as u64),
        );
    }
}
