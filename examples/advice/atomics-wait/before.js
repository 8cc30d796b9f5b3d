// `Atomics.wait` on the main thread
const lock = new Int32Array(new SharedArrayBuffer(4));

setTimeout(function acquire() {
  Atomics.wait(lock, 0, 0, 200);
});
