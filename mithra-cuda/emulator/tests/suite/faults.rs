//! The faults and records that the environment asks for. None of them is a violation.

use std::time::Instant;

use cuda::api::*;

use crate::gpu::{allocate, context, get, kernel, launch, load, module_text, stream};
use crate::isolation::with_settings;

fn launch_and_wait(body: &str) -> u32 {
    assert_eq!(launch(kernel(body), 1, 32, 0, &[0]), 0);
    cuStreamSynchronize(0)
}

#[test]
fn no_devices_fail_initialisation() {
    with_settings(&[("DEVICES", "0")], || assert_eq!(cuInit(0), 100));
}

#[test]
fn initialisation_gives_the_injected_error() {
    with_settings(&[("INIT_ERROR", "803")], || {
        assert_eq!((cuInit(0), get(|out| cuDeviceGetCount(out))), (803, Err(3)));
        // SAFETY: the name is a static C string.
        let name =
            unsafe { std::ffi::CStr::from_ptr(get(|out| cuGetErrorName(803, out)).unwrap()) };
        assert_eq!(name, c"CUDA_ERROR_SYSTEM_DRIVER_MISMATCH");
    });
}

#[test]
fn memory_runs_out_and_comes_back() {
    with_settings(&[("MEMORY", "100"), ("PINNED_MEMORY", "50")], || {
        for _ in 0..2 {
            let handle = context(0);
            let memory = allocate(100);
            let pinned = get(|out| cuMemAllocHost_v2(out, 50)).unwrap();
            assert_eq!(get(|out| cuMemAlloc_v2(out, 1)), Err(2));
            assert_eq!(get(|out| cuMemAllocHost_v2(out, 1)), Err(2));
            assert_eq!([cuMemFree_v2(memory), cuMemFreeHost(pinned)], [0, 0]);
            allocate(100);
            get(|out| cuMemAllocHost_v2(out, 50)).unwrap();
            assert_eq!(cuCtxDestroy_v2(handle), 0);
        }
    });
}

#[test]
fn the_watchdog_ruins_the_whole_process() {
    with_settings(&[("DEVICES", "2"), ("WORK_LIMIT", "1000,")], || {
        let handle = context(0);
        let timeouts = [0, 1].map(|device| get(|out| cuDeviceGetAttribute(out, 17, device)));
        assert_eq!(timeouts, [Ok(1), Ok(0)]);
        let memory = allocate(8);
        assert_eq!(launch_and_wait("forever: bra forever;"), 702);
        assert_eq!([cuMemFree_v2(memory), cuCtxDestroy_v2(handle)], [702, 0]);
        assert_eq!([0, 1].map(|device| get(|out| cuCtxCreate_v2(out, 0, device))), [Err(702); 2]);
    });
}

#[test]
fn a_lost_device_stays_lost() {
    with_settings(&[("DEVICES", "2"), ("LOSE_AFTER", ",2"), ("LOSE_WITH", "214")], || {
        let handle = context(1);
        assert_eq!([""; 3].map(launch_and_wait), [0, 0, 214]);
        assert_eq!([cuCtxSynchronize(), cuCtxDestroy_v2(handle)], [214, 0]);
        assert_eq!(get(|out| cuCtxCreate_v2(out, 0, 1)), Err(214));
        context(0);
        assert_eq!([""; 3].map(launch_and_wait), [0; 3]);
    });
}

#[test]
fn a_failed_launch_ruins_the_other_devices_too() {
    with_settings(&[("DEVICES", "2"), ("LOSE_AFTER", ",0")], || {
        context(1);
        assert_eq!(launch_and_wait(""), 719);
        assert_eq!(get(|out| cuCtxCreate_v2(out, 0, 0)), Err(719));
    });
}

#[test]
fn a_large_stack_is_reserved_for_every_resident_thread() {
    with_settings(&[("MEMORY", "1000000")], || {
        context(0);
        let with_stack =
            |bytes| launch(kernel(&format!(".local .b8 big[{bytes}];")), 1, 1, 0, &[0]);
        assert_eq!([1000, 1400, 2000].map(with_stack), [0, 0, 2]);
        assert_eq!(get(|out| cuMemAlloc_v2(out, 500_000)), Err(2));
    });
}

#[test]
fn an_injected_jit_error_reaches_the_log() {
    with_settings(&[("JIT_ERROR", "too many registers")], || {
        context(0);
        assert_eq!(load(&module_text("")), Err((218, "too many registers".into())));
    });
}

#[test]
fn a_slowed_device_takes_longer() {
    with_settings(&[("DEVICES", "2"), ("SLOWDOWN", ",200")], || {
        let count = "mov.u32 %r0, 0;
            more: add.u32 %r0, %r0, 1; setp.lt.u32 %p0, %r0, 5000; @%p0 bra more;";
        let time = |device| {
            context(device);
            let start = Instant::now();
            assert_eq!(launch_and_wait(count), 0);
            start.elapsed()
        };
        assert!(time(1) > 10 * [0; 9].map(time).into_iter().min().unwrap());
    });
}

#[test]
fn events_are_logged_and_modules_dumped() {
    let folder = format!("{}/records-{}", env!("CARGO_TARGET_TMPDIR"), std::process::id());
    let log = format!("{folder}.log");
    let parent = with_settings(&[("LOG", &log), ("DUMP", &folder)], || {
        context(0);
        let (function, memory, other) = (kernel(""), allocate(8), stream());
        let pinned = get(|out| cuMemAllocHost_v2(out, 8)).unwrap();
        // SAFETY: nothing else uses the pinned memory.
        unsafe {
            assert_eq!(cuMemcpyHtoDAsync_v2(memory, pinned, 8, other), 0);
            assert_eq!(cuMemcpyDtoHAsync_v2(pinned, memory, 4, other), 0);
        }
        for _ in 0..2 {
            assert_eq!(launch(function, 2, 10, 0, &[0]), 0);
            assert_eq!([cuStreamSynchronize(0), cuStreamSynchronize(other)], [0, 0]);
        }
        assert_eq!(get(|out| cuMemAlloc_v2(out, usize::MAX)), Err(2));
    });
    if parent.is_some() {
        let expected = [
            "context",
            "module",
            "alloc bytes=8",
            "launch blocks=2 work=80 stream=0 overlapped=1",
            "upload bytes=8 stream=20",
            "download bytes=4 stream=20",
            "launch blocks=2 work=80 stream=0 overlapped=0",
            "fault code=2",
        ];
        let expected = expected.map(|event| format!("device=0 event={event}\n")).concat();
        assert_eq!(std::fs::read_to_string(&log).unwrap(), expected);
        let dumped = std::fs::read_dir(&folder).unwrap().map(|file| file.unwrap().path());
        let texts: Vec<_> = dumped.map(|path| std::fs::read_to_string(path).unwrap()).collect();
        assert_eq!(texts, [module_text("")]);
        std::fs::remove_dir_all(folder).and_then(|()| std::fs::remove_file(log)).unwrap();
    }
}
