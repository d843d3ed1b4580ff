<%@ page session="false" contentType="text/html; charset=UTF-8" import="java.math.*,java.util.*" %>
<%
List<Map<String, Object>> lines = new ArrayList<>();
for (int item = 1; item <= 12; item++) {
    lines.add(Map.of("name", "Item " + item, "price", new BigDecimal(item).multiply(new BigDecimal("1.25"))));
}
request.setAttribute("lines", lines);
%>
<table>
<% for (Map<String, Object> line : lines) { request.setAttribute("line", line); %>
  <tr><td>${line.name}</td><td><%= String.format(Locale.ROOT, "%.2f", line.get("price")) %></td></tr>
<% } %>
</table>
<p>Total: ${lines.stream().map(line -> line.price).sum()}</p>
