import 'reflect-metadata';
import { stat } from 'node:fs/promises';
import { Controller, Get, Module, UseGuards, UseInterceptors } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { map } from 'rxjs';

const { inHandler, afterAwaits, inMiddleware, inSerializer, underInterceptor } = require('../../planted/blocker');

async function price() {
  await stat(__filename);
  return afterAwaits({});
}

@Controller()
class ShopController {
  @Get('items/:item')
  item() {
    return stat(__filename);
  }

  @Get('guarded/:door')
  @UseGuards({ canActivate: () => inMiddleware(true) })
  guarded() {}

  @Get('carts/:cart')
  cart() {
    return inHandler({});
  }

  @Get('orders/:order')
  async order() {
    return { price: await price() };
  }

  @Get('wrapped/:gift')
  @UseInterceptors({ intercept: (context, next) => next.handle().pipe(map((data) => ({ data }))) })
  async intercepted() {
    await stat(__filename);
    return underInterceptor({});
  }

  @Get('exports/:batch')
  exported() {
    return { toJSON: inSerializer };
  }
}

@Module({ controllers: [ShopController] })
class AppModule {}

NestFactory.create(AppModule, { logger: false }).then(async (app) => {
  await app.listen(0, '127.0.0.1');
  require('../../listen').announce(app.getHttpServer());
});
