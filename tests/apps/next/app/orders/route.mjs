import { dedupe } from '../../lib/orders.mjs';

export async function GET(request) {
  const count = Number(new URL(request.url).searchParams.get('count'));
  const orders = Array.from({ length: count }, (_, id) => ({ id }));
  return Response.json({ unique: dedupe(orders).length, none: dedupe([]).length });
}
