const orders = Array.from({ length: 10_000 }, (_, id) => `order ${id}`);
const paid = new Set(orders.slice(100));

setTimeout(function findUnpaid() {
  exports.result = orders.filter((order) => !paid.has(order)).length;
});
