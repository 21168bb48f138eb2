//! The files that tests inspect: the event log and the dumped modules.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;
use std::sync::LazyLock;

use crate::settings::settings;

pub fn record(device: usize, event: std::fmt::Arguments) {
    static LOG: LazyLock<Option<File>> = LazyLock::new(|| {
        let file = File::options().create(true).append(true).open(settings().log.as_ref()?);
        Some(file.expect("MITHRA_EMULATOR_LOG must name a file that can be written"))
    });
    if let Some(mut log) = LOG.as_ref() {
        // One write a line keeps lines whole when threads and processes share the file.
        let line = format!("device={device} event={event}\n");
        log.write_all(line.as_bytes()).expect("the event log must stay writable");
    }
}

pub fn dump(text: &str) {
    let Some(folder) = &settings().dump else { return };
    let mut hasher = DefaultHasher::new();
    text.hash(&mut hasher);
    let path = folder.join(format!("{:016x}.ptx", hasher.finish()));
    let staged = path.with_extension(format!("{}-{}", std::process::id(), super::new_handle()));
    fs::create_dir_all(folder)
        .and_then(|()| fs::write(&staged, text))
        .and_then(|()| fs::rename(&staged, path))
        .expect("MITHRA_EMULATOR_DUMP must name a folder that can be written");
}
