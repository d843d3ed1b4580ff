# A Mojolicious application that renders a cart.

use Mojolicious::Lite -signatures;

package Shop::Cart {
    use Mojo::Base -base, -signatures;
    use Mojo::Collection 'c';

    has items => sub { c(1 .. 30)->map(sub { { name => "item <$_>", price => 2.5 } }) };

    sub total ($self) { $self->items->reduce(sub { $a + $b->{price} }, 0) }
}

get '/cart' => sub ($controller) { $controller->render('cart', cart => Shop::Cart->new) };

STDOUT->autoflush;
app->start;

__DATA__

@@ cart.html.ep
% layout 'shop';
<table>
% for my $item ($cart->items->each) {
  <tr><td><%= link_to $item->{name} => 'cart' %></td><td><%= $item->{price} %></td></tr>
% }
</table>
<p><%= sprintf '%.2f', $cart->total %></p>

@@ layouts/shop.html.ep
<!DOCTYPE html>
<html><body><%= content %></body></html>
