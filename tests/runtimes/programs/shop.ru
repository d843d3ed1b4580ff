# A Rails application in one file, with the whole default middleware stack.

require "rails"
require "action_controller/railtie"

class Shop < Rails::Application
  config.root = Dir.pwd
  config.eager_load = true
  config.cache_classes = true
  config.hosts.clear
  config.logger = Logger.new(nil)
  config.secret_key_base = "only for a test"
  routes.append { get "/cart" => "carts#show" }
end

class CartsController < ActionController::Base
  around_action { |_, action| action.call }

  def show
    @items = (1..50).map { |n| { name: "item <#{n}>", price: n * 1.5 } }
    render inline: "<% @items.each do |item| %><%= tag.li item[:name] %>" \
                   "<%= number_to_currency item[:price] %><% end %>"
  end
end

run Shop.initialize!
