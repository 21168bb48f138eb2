//! The `MITHRA_EMULATOR_*` environment variables.

use std::path::PathBuf;
use std::str::FromStr;
use std::sync::LazyLock;

use crate::status::Code;

pub struct Settings {
    pub lenient: bool,
    pub init_error: Option<Code>,
    pub log: Option<PathBuf>,
    pub dump: Option<PathBuf>,
    pub devices: Vec<DeviceSettings>,
}

pub struct DeviceSettings {
    /// Its number among all the devices, hidden ones included.
    pub number: usize,
    pub memory: usize,
    pub pinned_memory: usize,
    pub work_limit: Option<u64>,
    pub lose_after: Option<u64>,
    pub lose_with: Code,
    pub jit_error: Option<String>,
    pub slowdown: Option<f64>,
}

/// The settings as they were when first asked for, which `cuInit` does.
pub fn settings() -> &'static Settings {
    static SETTINGS: LazyLock<Settings> = LazyLock::new(|| Settings {
        lenient: global::<u8>("LENIENT") == Some(1),
        init_error: global("INIT_ERROR").filter(|&code| code != 0),
        log: global("LOG"),
        dump: global("DUMP"),
        devices: visible(global("DEVICES").unwrap_or(1)).into_iter().map(device_settings).collect(),
    });
    &SETTINGS
}

/// As with the real driver, `CUDA_VISIBLE_DEVICES` ends at the first entry that names no device.
fn visible(devices: usize) -> Vec<usize> {
    let number = |entry: &str| entry.parse().ok().filter(|&number| number < devices);
    match std::env::var("CUDA_VISIBLE_DEVICES") {
        Ok(list) => list.split(',').map_while(number).collect(),
        Err(_) => (0..devices).collect(),
    }
}

fn device_settings(device: usize) -> DeviceSettings {
    DeviceSettings {
        number: device,
        memory: per_device("MEMORY", device).unwrap_or(1 << 30),
        pinned_memory: per_device("PINNED_MEMORY", device).unwrap_or(1 << 30),
        work_limit: per_device("WORK_LIMIT", device),
        lose_after: per_device("LOSE_AFTER", device),
        lose_with: per_device("LOSE_WITH", device).unwrap_or(crate::status::LAUNCH_FAILED),
        jit_error: per_device("JIT_ERROR", device),
        slowdown: per_device("SLOWDOWN", device),
    }
}

fn global<T: FromStr>(name: &str) -> Option<T> {
    parse(name, &std::env::var(format!("MITHRA_EMULATOR_{name}")).ok()?)
}

fn per_device<T: FromStr>(name: &str, device: usize) -> Option<T> {
    let list: String = global(name)?;
    parse(name, if list.contains(',') { list.split(',').nth(device)? } else { &list })
}

/// Panics on a typo, since ignoring it would let a fault test pass without its fault.
fn parse<T: FromStr>(name: &str, text: &str) -> Option<T> {
    let invalid = |_| {
        panic!("MITHRA_EMULATOR_{name} has `{text}`; it must be a {}", std::any::type_name::<T>())
    };
    (!text.is_empty()).then(|| text.parse().unwrap_or_else(invalid))
}
