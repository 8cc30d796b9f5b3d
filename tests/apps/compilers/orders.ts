// Compilers drop the types and move the rest, so few lines stay where they are.
export interface Order {
  id: number;
  total: number;
}

type Price = {
  cents: number;
};

export enum Currency {
  Euro,
  Yen,
}

export function priceOrder(order: Order): Price {
  let cents: number = order.total;
  const start = process.cpuUsage();

  while (process.cpuUsage(start).user < 300e3) for (let i = 0; i < 1e6; i++) cents ^= i; // computes
  return { cents };
}

export const lockOrder = (order: Order): void => {
  const lock: Int32Array = new Int32Array(new SharedArrayBuffer(4));

  Atomics.wait(lock, 0, 0, 200 + order.id); // waits
};

export async function checkOut(): Promise<void> {
  for (const step of [priceOrder, lockOrder]) {
    await new Promise((resolve) => setTimeout(resolve, 50));
    step({ id: 0, total: Currency.Yen });
  }
  // A runner may kill its worker at once, and a trace is written every 200 ms.
  await new Promise((resolve) => setTimeout(resolve, 300));
}
