//! Reads the kernel that faulted from a core dump of the GPU. The layout is that of the toolkit's `cudacoredump.h`.

use std::path::Path;

use object::Endianness;
use object::read::elf::{ElfFile64, SectionHeader};

use super::symbols;
use crate::facts::files;

/// The dump's own types of section count from here.
const FIRST_TYPE: u32 = 0x8000_0000;
const MODULE: u32 = 7;
const MULTIPROCESSORS: u32 = 11;
const WARPS: u32 = 14;
const LANES: u32 = 15;
const ASSERTION: u32 = 12;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct KernelFault {
    /// The driver's number for its kind.
    exception: u32,
    pub kernel: Option<String>,
    /// As `file:line`, for code that was built with line information.
    pub line: Option<String>,
}

/// Without the GPU's memory a dump is small, and holds none of the user's data.
pub fn variables(folder: &Path) -> [(&'static str, String); 3] {
    let skipped =
        "skip_nonrelocated_elf_images,skip_global_memory,skip_shared_memory,skip_local_memory,skip_constbank_memory";
    [
        ("CUDA_ENABLE_COREDUMP_ON_EXCEPTION", "1".to_owned()),
        ("CUDA_COREDUMP_FILE", files::show(folder.join("core.%p"))),
        ("CUDA_COREDUMP_GENERATION_FLAGS", skipped.to_owned()),
    ]
}

pub fn find(folder: &Path) -> Option<KernelFault> {
    files::matching(folder, "core.*").iter().find_map(|file| read(&std::fs::read(file).ok()?))
}

fn read(dump: &[u8]) -> Option<KernelFault> {
    let dump = ElfFile64::<Endianness>::parse(dump).ok()?;
    let endian = dump.endian();
    let sections = |kind: u32| {
        let of_the_kind = dump.elf_section_table().iter().filter(move |it| it.sh_type(endian).0 == FIRST_TYPE + kind);
        of_the_kind.filter_map(|it| Some((it.data(endian, dump.data()).ok()?, it.sh_entsize(endian) as usize)))
    };
    let entries = |kind| sections(kind).flat_map(|(bytes, size)| bytes.chunks_exact(size.max(1)));
    let word =
        |entry: &[u8], at: usize| entry.get(at..).and_then(<[u8]>::first_chunk).map_or(0, |it| u32::from_le_bytes(*it));
    let address = |entry: &[u8], at| u64::from(word(entry, at)) | u64::from(word(entry, at + 4)) << 32;

    // A lane has mostly run on past the instruction, and its warp or multiprocessor has kept the right address.
    let lane = entries(LANES).find(|lane| word(lane, 32) != 0).map(|lane| (word(lane, 32), address(lane, 0)));
    let multiprocessor = entries(MULTIPROCESSORS).find(|it| word(it, 8) != 0);
    let exception = lane.map(|(exception, _)| exception).or(multiprocessor.map(|it| word(it, 8)))?;
    let exact = entries(WARPS).find(|warp| word(warp, 24) != 0).map(|warp| address(warp, 0));
    let exact = exact.or(multiprocessor.filter(|it| word(it, 12) != 0).map(|it| address(it, 16)));
    let at = exact.or(lane.map(|(_, at)| at)).unwrap_or_default();

    let mut modules = sections(MODULE).filter_map(|(bytes, _)| object::File::parse(bytes).ok());
    let place = modules.find_map(|it| Some((symbols::function_at(&it, at)?, symbols::line_at(&it, at))));
    let (kernel, line) = place.unzip();
    Some(KernelFault { exception, kernel, line: line.flatten() })
}

impl KernelFault {
    pub fn is_an_assertion(&self) -> bool {
        self.exception == ASSERTION
    }

    pub fn sentence(&self) -> String {
        let what = match self.exception {
            1 | 10 | 14 => "used an address that is not its own",
            5 => "went past the end of its shared or local memory",
            6 | 11 => "used a misaligned address",
            7 => "used an address that is in no memory which it can reach",
            2 | 3 | 9 => "overflowed its stack",
            4 => "met an illegal instruction, or a trap",
            ASSERTION => "failed an assertion",
            _ => "faulted",
        };
        let kernel = self.kernel.as_ref().map_or("A kernel".to_owned(), |name| format!("The kernel {name}"));
        format!("{kernel} {what}{}", self.line.as_ref().map(|line| format!(", at {line}")).unwrap_or_default())
    }
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use super::*;

    /// It comes from a real GPU. The sections that are not read, and the driver's own modules, are blanked.
    #[test]
    fn a_real_dump_names_its_kernel_and_line_and_a_damaged_one_is_survived() {
        let (packed, mut dump) = (include_bytes!("../../tests/programs/kernel.core.gz"), Vec::new());
        flate2::read::GzDecoder::new(&packed[..]).read_to_end(&mut dump).unwrap();
        assert_eq!(
            read(&dump).unwrap().sentence(),
            "The kernel scale<float> used a misaligned address, at /home/user/sample/k.cu:8"
        );
        for cut in (0..dump.len()).step_by(dump.len() / 97) {
            let mut damaged = dump.clone();
            damaged[cut..].iter_mut().take(4096).for_each(|byte| *byte = !*byte);
            read(&damaged);
            assert!(read(&dump[..cut]).is_none_or(|fault| fault.exception != 0));
        }
    }
}
