import 'reflect-metadata';
import { Controller, Get, Module, Param, ParseIntPipe } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { CartService } from './cart.service';

@Controller('carts')
class CartController {
  constructor(private readonly carts: CartService) {}

  @Get(':size')
  async check(@Param('size', ParseIntPipe) size: number) {
    const lines = await this.carts.load(size);
    return { duplicates: this.carts.duplicates(lines) };
  }
}

@Module({ controllers: [CartController], providers: [CartService] })
class AppModule {}

async function bootstrap() {
  const app = await NestFactory.create(AppModule, { logger: false });
  await app.listen(0, '127.0.0.1');
  require('../../listen').announce(app.getHttpServer());
}

bootstrap();
