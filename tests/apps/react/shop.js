// A shop's pages, rendered on the server. Each takes a millisecond or two.
'use strict';
process.env.NODE_ENV = 'production';
const { createContext, createElement: e, useContext, useMemo } = require('react');
const { renderToString } = require('react-dom/server');

const Currency = createContext('EUR');
const products = Array.from({ length: 60 }, (_, id) => ({
  id,
  name: `Product <${id}> & co`,
  cents: 199 + ((id * 7919) % 9000),
  tags: ['new', 'sale', 'local'].slice(id % 3),
}));

function Price({ cents }) {
  return e('span', { className: 'price' }, `${(cents / 100).toFixed(2)} ${useContext(Currency)}`);
}

function Product({ product: { id, name, cents, tags } }) {
  return e(
    'li',
    { className: 'product', style: { order: id, marginTop: 4 } },
    e('a', { href: `/products/${id}` }, e('h3', null, name)),
    e(Price, { cents }),
    e('ul', null, tags.map((tag) => e('li', { key: tag }, tag))),
  );
}

function likeness(a, b) {
  let shared = 0;
  for (const letter of a.name) shared += b.name.includes(letter);
  return shared / (1 + Math.abs(a.cents - b.cents));
}

function recommend() {
  const scored = products.map((product) => ({
    product,
    score: products.slice(0, 20).reduce((sum, other) => sum + likeness(product, other), 0),
  }));
  return scored.sort((a, b) => b.score - a.score).slice(0, 5).map(({ product }) => product);
}

const List = ({ items }) => e('ul', null, items.map((product) => e(Product, { key: product.id, product })));

function Page() {
  const body = e('body', null, e(List, { items: products }), e(List, { items: useMemo(recommend, []) }));
  return e(Currency.Provider, { value: 'USD' }, e('html', null, body));
}

exports.handle = function handle(request, response) {
  response.setHeader('content-type', 'text/html');
  response.end(renderToString(e(Page)));
};
