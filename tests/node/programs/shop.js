// An Express server on a free loopback port, which it prints.
const express = require('express');

const prices = Array.from({length: 40}, (_, index) => ({name: `item ${index}`, cents: 100 + index}));

function total(items, discount) {
  return items.reduce((sum, item) => sum + item.cents * (1 - discount), 0) / 100;
}

const carts = express.Router();
carts.get('/:id(\\d+)', async function showCart(request, response) {
  const items = (await Promise.resolve(prices)).filter((item) => /\d$/.test(item.name));
  response.cookie('cart', request.params.id);
  response.json({id: request.params.id, items, total: total(items, Number(request.query.off))});
});

const application = express();
application.use(express.json(), express.urlencoded({extended: true}));
application.use(function stamp(request, response, next) {
  response.set('X-Served', new Date().toISOString());
  next();
});
application.use('/carts', carts);
const server = application.listen(0, '127.0.0.1', () => console.log(server.address().port));
