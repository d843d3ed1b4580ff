<!-- On a loopback port of its own choice, and with none for shutting down. -->
<Server port="-1">
  <Service name="Catalina">
    <Connector address="127.0.0.1" port="0" maxKeepAliveRequests="1000"/>
    <Engine name="Catalina" defaultHost="localhost">
      <Host name="localhost" appBase="webapps"/>
    </Engine>
  </Service>
</Server>
