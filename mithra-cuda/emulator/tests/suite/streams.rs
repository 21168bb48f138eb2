//! When queued work runs, and what can run at once.

use cuda::api::*;

use crate::gpu::{allocate, context, download, get, kernel, launch, stream, upload};

#[test]
fn work_waits_until_its_own_stream_is_synchronised() {
    context(0);
    let (memory, stream, other) = (upload(&[1u32]), stream(), stream());
    assert_eq!(cuMemsetD32Async(memory, 2, 1, stream), 0);
    assert_eq!(cuStreamSynchronize(other), 0);
    assert_eq!(download::<u32>(memory, 1), [1]);
    assert_eq!(cuStreamSynchronize(stream), 0);
    assert_eq!(download::<u32>(memory, 1), [2]);
}

#[test]
fn the_null_stream_waits_for_blocking_streams() {
    context(0);
    let (memory, blocking) = (allocate(12), get(|out| cuStreamCreate(out, 0)).unwrap());
    assert_eq!(cuMemsetD8Async(memory + 1, 7, 10, blocking), 0);
    assert_eq!(download::<u8>(memory, 12), [0xa5, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 0xa5]);
}

#[test]
fn pinned_memory_is_read_and_written_late() {
    context(0);
    let (memory, stream) = (allocate(8), stream());
    let host = get(|out| cuMemAllocHost_v2(out, 16)).unwrap().cast::<u64>();
    // SAFETY: `host` holds two words, and the copies run only within this thread's synchronisation.
    unsafe {
        host.write_bytes(0, 2);
        assert_eq!(cuMemcpyHtoDAsync_v2(memory, host.cast(), 8, stream), 0);
        assert_eq!(cuMemcpyDtoHAsync_v2(host.add(1).cast(), memory, 8, stream), 0);
        host.write(5);
        assert_eq!(host.add(1).read(), 0);
        assert_eq!(cuStreamSynchronize(stream), 0);
        assert_eq!(host.add(1).read(), 5);
    }
}

#[test]
fn a_pageable_upload_can_trail_a_non_blocking_stream() {
    context(0);
    let (memory, stream) = (allocate(1), stream());
    // SAFETY: the source has one byte.
    assert_eq!(unsafe { cuMemcpyHtoD_v2(memory, [1u8].as_ptr().cast(), 1) }, 0);
    assert_eq!([cuMemsetD8Async(memory, 2, 1, stream), cuStreamSynchronize(stream)], [0, 0]);
    assert_eq!(download::<u8>(memory, 1), [1]);
}

#[test]
fn launches_on_two_streams_run_at_once() {
    let handle = context(0);
    let arrivals = upload(&[0u64]);
    let rendezvous = kernel(
        "red.global.add.u64 [%out], 1;
        wait: ld.volatile.global.u64 %d0, [%out]; setp.lt.u64 %p0, %d0, 2; @%p0 bra wait;",
    );
    std::thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| {
                assert_eq!(cuCtxSetCurrent(handle), 0);
                let stream = stream();
                assert_eq!(launch(rendezvous, 1, 1, stream, &[arrivals]), 0);
                assert_eq!(cuStreamSynchronize(stream), 0);
            });
        }
    });
}
