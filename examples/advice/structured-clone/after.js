const state = { version: 1, orders: Array.from({ length: 250_000 }, (_, id) => ({ id })) };

setTimeout(function update() {
  exports.next = { ...state, version: state.version + 1 };
});
