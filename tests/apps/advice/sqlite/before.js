// A slow SQLite query
const db = new (require('libsql'))(':memory:'); // or better-sqlite3
db.exec(`CREATE TABLE orders AS
  WITH RECURSIVE n(id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM n WHERE id < 200000)
  SELECT id, id % 50000 AS customer FROM n`);
const ordersOf = db.prepare('SELECT id FROM orders WHERE customer = ?');

setTimeout(function listOrders() {
  for (let customer = 0; customer < 30; customer++) ordersOf.all(customer);
});
