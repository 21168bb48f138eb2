//! Driver calls that break the rules.

use cuda::api::*;

use crate::gpu::{allocate, context, entry, get, kernel, launch, load, module_text, stream};
use crate::isolation::violates;

#[test]
fn calls_need_a_live_current_context() {
    violates(&["cuInit", "no current context", "no current context", "is destroyed"], || {
        assert_eq!(get(|out| cuDeviceGetCount(out)), Err(3));
        let handle = context(0);
        assert_eq!(std::thread::spawn(|| cuCtxSynchronize()).join().unwrap(), 201);
        assert_eq!(get(|out| cuCtxPopCurrent_v2(out)), Ok(handle));
        assert_eq!(cuCtxSynchronize(), 201);
        assert_eq!(cuCtxPushCurrent_v2(handle), 0);
        assert_eq!(get(|out| cuCtxGetCurrent(out)), Ok(handle));
        assert_eq!(std::thread::spawn(move || cuCtxDestroy_v2(handle)).join().unwrap(), 0);
        assert_eq!(cuCtxSynchronize(), 709);
    });
}

#[test]
fn handles_and_pointers_belong_to_one_context() {
    violates(
        &["no stream", "no function", "no allocation", "device memory", "another context"],
        || {
            context(0);
            let (stream, function, memory) = (stream(), kernel(""), allocate(8));
            context(0);
            assert_eq!(cuStreamSynchronize(stream), 400);
            assert_eq!(launch(function, 1, 1, 0, &[0]), 400);
            assert_eq!(cuMemFree_v2(memory), 1);
            assert_eq!(cuMemsetD8Async(memory, 0, 8, 0), 1);
            assert_eq!(launch(kernel("st.global.u32 [%out], 1;"), 1, 1, 0, &[memory]), 0);
            assert_eq!(cuCtxSynchronize(), 700);
        },
    );
}

#[test]
fn nothing_is_usable_after_it_is_freed() {
    violates(&["no entry", "no stream", "no function", "no allocation", "freed"], || {
        context(0);
        let (stream, module, memory) = (stream(), load(&module_text("")).unwrap(), allocate(8));
        let function = entry(module, "test").unwrap();
        assert_eq!(entry(module, "other"), Err(500));
        assert_eq!(
            [cuStreamDestroy_v2(stream), cuModuleUnload(module), cuMemFree_v2(memory)],
            [0; 3]
        );
        assert_eq!(cuStreamSynchronize(stream), 400);
        assert_eq!(launch(function, 1, 1, 0, &[0]), 400);
        assert_eq!(cuMemFree_v2(memory), 1);
        assert_eq!(launch(kernel("st.global.u32 [%out], 1;"), 1, 1, 0, &[memory]), 0);
        assert_eq!(cuCtxSynchronize(), 700);
    });
}

#[test]
fn launches_must_fit_their_kernel() {
    violates(
        &["must take 8", "the grid", "the block", ".maxntid is 64", ".reqntid is [64"],
        || {
            context(0);
            let bounded = |bound: &str| {
                entry(
                    load(&module_text("").replace("[8])", &format!("[8]) {bound} 64"))).unwrap(),
                    "test",
                )
            };
            assert_eq!(launch(kernel(""), 1, 1, 0, &[0, 0]), 1);
            assert_eq!(launch(kernel(""), 0, 1, 0, &[0]), 1);
            assert_eq!(launch(kernel(""), 1, 1025, 0, &[0]), 1);
            assert_eq!(launch(bounded(".maxntid").unwrap(), 1, 65, 0, &[0]), 1);
            assert_eq!(launch(bounded(".reqntid").unwrap(), 1, 32, 0, &[0]), 1);
        },
    );
}

#[test]
fn asynchronous_copies_need_pinned_memory_in_bounds() {
    violates(&["not pinned", "not pinned", "not pinned", "device memory", "misaligned"], || {
        context(0);
        let (memory, mut pageable) = (allocate(16), [0u8; 8]);
        let pinned = get(|out| cuMemAllocHost_v2(out, 8)).unwrap();
        // SAFETY: each copy is rejected, so none touches its host range.
        unsafe {
            assert_eq!(cuMemcpyHtoDAsync_v2(memory, pageable.as_ptr().cast(), 8, 0), 1);
            assert_eq!(cuMemcpyDtoHAsync_v2(pageable.as_mut_ptr().cast(), memory, 8, 0), 1);
            assert_eq!(cuMemcpyDtoHAsync_v2(pinned, memory, 9, 0), 1);
            assert_eq!(cuMemcpyHtoDAsync_v2(memory + 9, pinned, 8, 0), 1);
        }
        assert_eq!(cuMemsetD32Async(memory + 2, 0, 1, 0), 1);
    });
}
