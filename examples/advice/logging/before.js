// Logging a great deal
const orders = Array.from({ length: 20_000 }, (_, id) => ({ id, items: [{ id, count: 1 }] }));

setTimeout(function ship() {
  for (const order of orders) console.log('shipped', order);
});
