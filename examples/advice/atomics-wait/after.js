/// <reference lib="es2024.sharedmemory" />
const lock = new Int32Array(new SharedArrayBuffer(4));

setTimeout(async function acquire() {
  const keepAlive = setInterval(() => {}, 1000); // which waitAsync does not do
  await Atomics.waitAsync(lock, 0, 0, 200).value;
  clearInterval(keepAlive);
});
