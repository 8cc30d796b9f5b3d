module.exports = { pageExtensions: ['mjs'], turbopack: { root: __dirname }, experimental: { cpus: 1 } };
