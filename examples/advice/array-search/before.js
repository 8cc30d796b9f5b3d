// Searching an array again and again
const orders = Array.from({ length: 10_000 }, (_, id) => `order ${id}`);
const paid = orders.slice(100);

setTimeout(function findUnpaid() {
  exports.result = orders.filter((order) => !paid.includes(order)).length;
});
