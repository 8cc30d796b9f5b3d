// Copying a large object
const state = { version: 1, orders: Array.from({ length: 2000 }, (_, id) => ({ id })) };

setTimeout(function update() {
  for (let version = 2; version < 200; version++) {
    exports.next = structuredClone(state);
    exports.next.version = version;
  }
});
